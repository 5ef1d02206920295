import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import { t } from "../i18n";
import { Icon } from "../Icon";
import { asText, firstText, isFields, SAFE_LINK } from "../values";

interface Source {
  title: string;
  link?: string;
  excerpt?: string;
}

/** Reads a string, a plain object or a LangChain `Document`. */
function read(doc: unknown, index: number): Source {
  const given = isFields(doc) ? doc : { source: asText(doc) };
  const fields = { ...(isFields(given.metadata) ? given.metadata : {}), ...given };
  return {
    title: firstText(fields, ["title", "name", "source", "url", "id"]) ?? t.source(index + 1),
    link: [fields.url, fields.href, fields.link, fields.source]
      .map(String)
      .find((link) => SAFE_LINK.test(link)),
    excerpt: firstText(fields, ["snippet", "excerpt", "text", "content", "page_content"]),
  };
}

function sameDocs(a: { docs: unknown[] }, b: { docs: unknown[] }): boolean {
  return a.docs.length === b.docs.length && a.docs.every((doc, index) => doc === b.docs[index]);
}

export const Sources = memo(function Sources({ docs }: { docs: unknown[] }) {
  const [shown, setShown] = useState<number>();
  if (docs.length === 0) return null;
  const all = docs.map(read);
  return (
    <div class="sources">
      <ol aria-label={t.sources}>
        {all.map((source, index) => (
          <li>
            <Chip
              {...source}
              number={index + 1}
              open={shown === index}
              toggle={() => setShown(shown === index ? undefined : index)}
            />
          </li>
        ))}
      </ol>
      {shown !== undefined && <blockquote dir="auto">{all[shown]?.excerpt}</blockquote>}
    </div>
  );
}, sameDocs);

function Chip({
  title,
  link,
  excerpt,
  number,
  open,
  toggle,
}: Source & { number: number; open: boolean; toggle(): void }) {
  const label = (
    <>
      <span class="number">{number}</span>
      <span class="name">{title}</span>
    </>
  );
  if (link) {
    return (
      <a class="chip" href={link} title={excerpt} target="_blank" rel="noopener noreferrer nofollow">
        {label} <Icon name="link" />
      </a>
    );
  }
  if (!excerpt) return <span class="chip">{label}</span>;
  return (
    <button class="chip" aria-expanded={open} onClick={toggle}>
      {label}
    </button>
  );
}

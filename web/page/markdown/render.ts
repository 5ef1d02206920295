// One Markdown block as DOM. Raw HTML stays text, and an image becomes a link, so nothing is ever fetched.
import DOMPurify from "dompurify";
import { getDefaults, Parser, Renderer, type Tokens } from "marked";
import { t } from "../i18n";
import { SAFE_LINK } from "../values";
import type { Block } from "./blocks";
import { highlight } from "./highlight";

const TAGS =
  "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul";

// The second guard: were the renderer to let markup through, only this much would survive.
const ALLOWED = {
  ALLOWED_TAGS: TAGS.split(" "),
  ALLOWED_ATTR: ["align", "class", "href", "lang", "start", "title"],
  ADD_URI_SAFE_ATTR: ["align", "lang", "start"],
  ALLOWED_URI_REGEXP: SAFE_LINK,
  ALLOW_ARIA_ATTR: false,
  ALLOW_DATA_ATTR: false,
  RETURN_DOM_FRAGMENT: true as const,
};

function escape(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

class TextOnlyRenderer extends Renderer {
  constructor(private readonly colours: boolean) {
    super();
  }

  override html({ text, block }: Tokens.HTML | Tokens.Tag): string {
    if (/^<br\s*\/?>$/i.test(text)) return "<br>"; // the only way to break a line in a table cell
    return block ? `<p class="literal">${escape(text.trimEnd())}</p>` : escape(text);
  }

  // After a tag such as <code>, marked takes the text for HTML too.
  override text(token: Tokens.Text | Tokens.Escape): string {
    return super.text({ ...token, escaped: false } as Tokens.Text);
  }

  override image({ href, text }: Tokens.Image): string {
    return `<a href="${escape(href)}">${escape(t.image(text))}</a>`;
  }

  override checkbox({ checked }: Tokens.Checkbox): string {
    return checked ? "☑ " : "☐ ";
  }

  override code({ text, lang }: Tokens.Code): string {
    const language = lang?.match(/^\S{1,30}/)?.[0] ?? "";
    const html = (this.colours && highlight(text, language)) || escape(text);
    return `<pre title="${escape(language)}"><code>${html}</code></pre>`;
  }
}

/** Code is coloured only once it is `finished`, because an open block is drawn again in every frame. */
export function renderBlock({ token, continued }: Block, finished: boolean): DocumentFragment {
  const html = Parser.parse([token], { ...getDefaults(), renderer: new TextOnlyRenderer(finished) });
  const fragment = DOMPurify.sanitize(html, ALLOWED) ?? new DocumentFragment();
  fragment.querySelectorAll("a").forEach(openApart);
  fragment.querySelectorAll("pre").forEach(frameCode);
  fragment.querySelectorAll("table").forEach((table) => (wrap(table, "table").tabIndex = 0));
  if (continued) fragment.firstElementChild?.classList.add("continued");
  return fragment;
}

function openApart(link: HTMLAnchorElement): void {
  if (link.href) Object.assign(link, { target: "_blank", rel: "noopener noreferrer nofollow" });
  else link.replaceWith(...link.childNodes);
}

function element<K extends keyof HTMLElementTagNameMap>(tag: K, className: string, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

function wrap(inner: HTMLElement, className: string): HTMLElement {
  const outer = element("div", className);
  inner.replaceWith(outer);
  outer.append(inner);
  return outer;
}

function frameCode(pre: HTMLPreElement): void {
  const frame = wrap(pre, "code");
  const [bar, copy] = [element("div", "code-bar"), element("button", "quiet", t.copy)];
  copy.onclick = async () => {
    await navigator.clipboard.writeText(codeFrom(frame));
    copy.textContent = t.copied;
    setTimeout(() => (copy.textContent = t.copy), 1500);
  };
  bar.append(element("span", "", pre.title), ...(navigator.clipboard ? [copy] : []));
  frame.prepend(bar);
  pre.removeAttribute("title");
  pre.tabIndex = 0; // it scrolls sideways
}

function codeFrom(frame: Element): string {
  const pieces = [frame];
  for (
    let next = frame.nextElementSibling;
    next?.matches(".code.continued");
    next = next.nextElementSibling
  ) {
    pieces.push(next);
  }
  return pieces.flatMap((piece) => piece.querySelector("code")?.textContent || []).join("\n");
}

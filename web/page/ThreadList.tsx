import type { Api, Chat, ThreadSummary } from "graphwire";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useChat, whileVisible } from "./hooks";
import { t } from "./i18n";
import { Icon } from "./Icon";
import { explain } from "./Notices";
import { addressOf } from "./session";

const REFRESH_MS = 15_000;

type Listing = Awaited<ReturnType<Api["threads"]>>;

async function list(api: Api, pages: number): Promise<Listing> {
  let { threads, next } = await api.threads();
  for (let page = 1; page < pages && next; page++) {
    const more = await api.threads({ before: next });
    [threads, next] = [[...threads, ...more.threads], more.next];
  }
  return { threads, next };
}

export function ThreadList({ chat, open }: { chat: Chat; open(thread?: string): void }) {
  const [listing, setListing] = useState<Listing>();
  const [pages, setPages] = useState(1);
  const [deletions, setDeletions] = useState(0);
  const activity = useChat(chat, ({ view, connection }) => `${view.current?.run} ${connection}`);

  useEffect(
    () =>
      whileVisible(() => {
        let wanted = true;
        // On failure the old list stays, and the conversation tells the user about the connection.
        const refresh = () =>
          list(chat.api, pages).then(
            (fresh) => wanted && setListing(fresh),
            () => {},
          );
        const timer = setInterval(refresh, REFRESH_MS);
        void refresh();
        return () => ((wanted = false), clearInterval(timer));
      }),
    [activity, pages, deletions],
  );

  const remove = async (thread: string) => {
    await chat.api.deleteThread(thread);
    setDeletions((count) => count + 1);
    document.querySelector<HTMLElement>(".new-chat")?.focus();
    if (thread === chat.thread) open();
  };

  return (
    <div class="threads">
      {listing?.threads.length === 0 && <p class="hint">{t.noChats}</p>}
      <ul>
        {listing?.threads.map((each) => (
          <Row
            key={each.thread}
            {...each}
            current={each.thread === chat.thread}
            open={open}
            remove={remove}
          />
        ))}
      </ul>
      {listing?.next && (
        <button class="quiet" onClick={() => setPages(pages + 1)}>
          {t.moreChats}
        </button>
      )}
    </div>
  );
}

interface RowProps extends ThreadSummary {
  current: boolean;
  open(thread: string): void;
  remove(thread: string): Promise<void>;
}

function Row({ thread, title, updated, current, open, remove }: RowProps) {
  const [question, setQuestion] = useState<string>();
  const focus = useRef<HTMLButtonElement>(null);
  const asked = useRef(false);
  useLayoutEffect(() => void ((asked.current ||= !!question) && focus.current?.focus()), [question]);

  if (question) {
    return (
      <li class="confirm">
        <span role="alert">{question}</span>
        <button class="danger" onClick={() => remove(thread).catch((error) => setQuestion(explain(error)))}>
          {t.delete}
        </button>
        <button ref={focus} onClick={() => setQuestion(undefined)}>
          {t.cancel}
        </button>
      </li>
    );
  }
  const name = title || t.untitled;
  const follow = (click: MouseEvent) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    open(thread);
  };
  const when = new Date(updated * 1000).toLocaleString(t.lang);
  return (
    <li>
      <a href={addressOf(thread)} aria-current={current && "page"} title={when} onClick={follow}>
        {name}
      </a>
      <button
        ref={focus}
        class="round"
        aria-label={t.deleteChat(name)}
        onClick={() => setQuestion(t.confirmDelete)}
      >
        <Icon name="trash" />
      </button>
    </li>
  );
}

import type { Chat } from "graphwire";
import { useState } from "preact/hooks";
import type { Attempt } from "./Conversation";
import { useChat } from "./hooks";
import { t } from "./i18n";
import { PendingTurn, TurnView } from "./turn/Turn";

/** Drawn again only when a turn begins. The newest turn follows the chat by itself. */
export function Transcript({ chat, attempt }: { chat: Chat; attempt: Attempt }) {
  useChat(chat, ({ view }) => view.past);
  useChat(chat, ({ view }) => view.current?.id);
  const pending = useChat(chat, (snapshot) => snapshot.pending?.message);
  const loading = useChat(chat, ({ loading, connection }) => loading && connection === "online");
  const hasEarlier = useChat(chat, (snapshot) => snapshot.hasEarlier);
  const { turns, current } = chat.getSnapshot().view;
  return (
    <>
      {loading && <p class="hint late">{t.loading}</p>}
      {hasEarlier && <Earlier load={() => attempt(chat.loadEarlier())} />}
      {turns.map((turn) => (
        <TurnView key={turn.id} turn={turn} newest={turn === current} chat={chat} attempt={attempt} />
      ))}
      {pending !== undefined && <PendingTurn message={pending} />}
    </>
  );
}

function Earlier({ load }: { load(): Promise<boolean> }) {
  const [waiting, setWaiting] = useState(false);
  const show = async ({ currentTarget }: { currentTarget: HTMLElement }) => {
    const first = currentTarget.nextElementSibling;
    const scroller = currentTarget.closest(".scroller")!;
    const top = first?.getBoundingClientRect().top ?? 0;
    setWaiting(true);
    await load();
    setWaiting(false);
    // Browsers keep the reader's place by themselves, except at the very top.
    requestAnimationFrame(() => scroller.scrollBy(0, (first?.getBoundingClientRect().top ?? 0) - top));
  };
  return (
    <button class="quiet earlier" aria-disabled={waiting} onClick={waiting ? undefined : show}>
      {t.earlier}
    </button>
  );
}

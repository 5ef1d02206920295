import type { Chat } from "graphwire";
import { useCallback, useState } from "preact/hooks";
import { Composer } from "./Composer";
import { useChat } from "./hooks";
import { t } from "./i18n";
import { Icon } from "./Icon";
import { Announcer, explain, Notices } from "./Notices";
import { useStickToBottom } from "./scrolling";
import { addressOf } from "./session";
import { note, suggestions } from "./settings";
import { Transcript } from "./Transcript";

/** Reports a request's failure to the user, and tells whether it was accepted. */
export type Attempt = (request: Promise<unknown>) => Promise<boolean>;

export function Conversation({ chat }: { chat: Chat }) {
  const [refusal, setRefusal] = useState<string>();
  const { scroller, away, jump } = useStickToBottom();
  const empty = useChat(chat, ({ view, busy, loading }) => !view.current && !busy && !loading);
  const online = useChat(chat, ({ connection }) => connection === "online");

  const attempt = useCallback<Attempt>((request) => {
    setRefusal(undefined);
    return request.then(
      () => true,
      (error) => (setRefusal(explain(error)), false),
    );
  }, []);

  const send = (message: string) => {
    history.replaceState(null, "", addressOf(chat.thread));
    jump();
    return attempt(chat.send(message));
  };

  return (
    <div class={online ? "conversation" : "conversation offline"}>
      <div class="scroller" ref={scroller} tabIndex={0} role="region" aria-label={t.conversation}>
        <div class="column">
          {empty ? <Welcome send={send} /> : <Transcript chat={chat} attempt={attempt} />}
        </div>
      </div>
      <div class="dock">
        {away && (
          <button class="round jump" aria-label={t.latest} onClick={jump}>
            <Icon name="down" />
          </button>
        )}
        <Notices chat={chat} refusal={refusal} dismiss={() => setRefusal(undefined)} />
        <Composer chat={chat} send={send} stop={() => attempt(chat.cancel())} />
        {note && <p class="hint">{note}</p>}
      </div>
      <Announcer chat={chat} />
    </div>
  );
}

function Welcome({ send }: { send(message: string): void }) {
  return (
    <div class="welcome">
      <h2>{t.welcome}</h2>
      <div class="suggestions">
        {suggestions.map((text) => (
          <button onClick={({ detail }) => detail < 2 && send(text)}>{text}</button>
        ))}
      </div>
    </div>
  );
}

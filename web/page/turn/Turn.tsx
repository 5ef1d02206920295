import type { Chat, Turn, View } from "graphwire";
import { memo } from "preact/compat";
import { focusComposer } from "../Composer";
import type { Attempt } from "../Conversation";
import { useChat } from "../hooks";
import { failureText, t } from "../i18n";
import { Icon, StatusIcon } from "../Icon";
import { Questions } from "../questions/Questions";
import { AreaBody } from "./Area";
import { layOut } from "./layout";

interface Props {
  turn: Turn;
  newest: boolean;
  chat: Chat;
  attempt: Attempt;
}

export const TurnView = memo(function TurnView({ turn: given, newest, chat, attempt }: Props) {
  const turn = useChat(chat, ({ view }) => (newest && latest(view, given.id)) || given, newest);
  const busy = useChat(chat, (snapshot) => newest && snapshot.busy, newest);
  const continuing = useChat(chat, ({ pending }) => newest && !!(pending?.resume ?? pending?.retry), newest);
  const act = (request: () => Promise<unknown>) => {
    if (chat.getSnapshot().busy) return; // a second click, before this was drawn as disabled
    focusComposer();
    void attempt(request());
  };
  const running = turn.status === "running";
  return (
    <article class={newest ? "turn" : "turn past"} data-status={turn.status}>
      {turn.message !== undefined && <UserMessage text={turn.message} />}
      <div class="reply" aria-busy={running}>
        <h2 class="unseen">{t.assistant}</h2>
        <AreaBody area={layOut(turn)} />
        {turn.status === "paused" && (
          <Questions
            key={turn.run}
            questions={turn.questions}
            busy={busy}
            send={(all) => act(() => chat.resume(all))}
          />
        )}
        {(continuing || (running && !showsActivity(turn))) && <Working />}
        {!continuing && <Ending turn={turn} retry={newest && !busy ? () => act(chat.retry) : undefined} />}
      </div>
    </article>
  );
});

function latest({ current, past }: View, id: string): Turn | undefined {
  return current?.id === id ? current : past.findLast((turn) => turn.id === id);
}

export function PendingTurn({ message }: { message: string }) {
  return (
    <article class="turn" data-status="sending">
      <UserMessage text={message} />
      <div class="reply">
        <Working />
      </div>
    </article>
  );
}

function UserMessage({ text }: { text: string }) {
  return (
    <>
      <h2 class="unseen">{t.you}</h2>
      <p class="user" dir="auto">
        {text}
      </p>
    </>
  );
}

function Working() {
  return (
    <p class="working">
      <StatusIcon status="running" /> {t.working}
    </p>
  );
}

function showsActivity({ parts }: Turn): boolean {
  return parts.some((part) => {
    if (part.type === "message") return part.status === "streaming" && (part.text || part.reasoning);
    if (part.type === "tool") return part.status === "running" || part.status === "preparing";
    return part.type === "step" && part.progress === "running";
  });
}

function Ending({ turn, retry }: { turn: Turn; retry?: () => void }) {
  const button = retry && (
    <button onClick={retry}>
      <Icon name="retry" /> {t.retry}
    </button>
  );
  if (turn.error) {
    return (
      <div class="failure">
        <Icon name="alert" />
        <div>
          <strong dir="auto">{failureText(turn.error)}</strong>
          <p class="reference">
            {t.reference} <code>{turn.error.ref}</code>
          </p>
        </div>
        {button}
      </div>
    );
  }
  if (turn.status === "cancelled") {
    return (
      <p class="ending">
        <span>{t.stopped}</span> {button}
      </p>
    );
  }
  const silent = turn.status === "done" && !turn.parts.some((part) => part.type === "message" && part.text);
  return silent ? <p class="ending">{t.nothingToSay}</p> : null;
}

import { answers, Problem, type Chat, type Turn } from "graphwire";
import { useRef } from "preact/hooks";
import { useChat } from "./hooks";
import { failureText, t } from "./i18n";
import { Icon } from "./Icon";

const MAX_SPOKEN = 2000;

export function explain(error: unknown): string {
  const { status, code, message } = Problem.from(error);
  if (status === 401) return t.signIn;
  return code === "network" || (code === "http" && status >= 500) ? t.unreachable : message;
}

export function Notices({ chat, refusal, dismiss }: { chat: Chat; refusal?: string; dismiss(): void }) {
  const trouble = useChat(
    chat,
    ({ problem }) => problem && (problem.transient ? t.reconnecting : explain(problem)),
  );
  return (
    <>
      <div role="status">{trouble && <p class="notice">{trouble}</p>}</div>
      {refusal && refusal !== trouble && (
        <div class="notice bad">
          <span role="alert">{refusal}</span>
          <button class="round" aria-label={t.dismiss} onClick={dismiss}>
            <Icon name="close" />
          </button>
        </div>
      )}
    </>
  );
}

/** Tells a screen reader that a run began and how it ended. Token by token it would be noise. */
export function Announcer({ chat }: { chat: Chat }) {
  const ended = useChat(chat, ({ view, busy }) => (busy ? undefined : view.current));
  const busy = useChat(chat, (snapshot) => snapshot.busy);
  const watched = useRef(false);
  watched.current ||= busy;
  return (
    <div class="unseen" aria-live="polite" aria-atomic="true">
      {busy ? t.working : watched.current && ended && outcome(ended)}
    </div>
  );
}

function outcome(turn: Turn): string {
  if (turn.status === "paused") return t.needsInput;
  if (turn.error) return failureText(turn.error);
  if (turn.status === "cancelled") return t.stopped;
  return answers(turn).join("\n").slice(0, MAX_SPOKEN) || t.nothingToSay;
}

import type { Chat } from "graphwire";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useChat } from "./hooks";
import { t } from "./i18n";
import { Icon } from "./Icon";

/** Safari ends a composition before its Enter arrives, and marks that key only with code 229. */
export function isPlainEnter(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229;
}

/** On a touch screen this would cover the page with a keyboard. */
export function focusComposer(): void {
  if (!matchMedia("(pointer: coarse)").matches) document.getElementById("composer")?.focus();
}

interface Props {
  chat: Chat;
  send(message: string): Promise<boolean>;
  stop(): void;
}

export function Composer({ chat, send, stop }: Props) {
  const [draft, setDraft] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);
  const busy = useChat(chat, (snapshot) => snapshot.busy);
  const paused = useChat(chat, ({ view }) => view.status === "paused");

  useEffect(focusComposer, []);
  useLayoutEffect(() => {
    const { style } = box.current!;
    style.height = "auto";
    if (draft) style.height = `${box.current!.scrollHeight}px`;
  }, [draft]);

  const submit = async (event: Event) => {
    event.preventDefault();
    const message = box.current!.value.trim();
    if (!message || chat.getSnapshot().busy) return;
    setDraft("");
    if (!(await send(message))) setDraft((since) => (since ? `${message}\n${since}` : message));
  };

  return (
    <form class="composer" onSubmit={submit}>
      <textarea
        id="composer"
        ref={box}
        rows={1}
        dir="auto"
        enterkeyhint="send"
        aria-label={t.message}
        placeholder={paused ? t.placeholderPaused : t.placeholder}
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onKeyDown={(event) => isPlainEnter(event) && submit(event)}
      />
      <button
        type={busy ? "button" : "submit"}
        class="round primary"
        aria-label={busy ? t.stop : t.send}
        disabled={!busy && !draft.trim()}
        // The second half of a double click on Send must not stop the run.
        onClick={({ detail }) => (busy && detail < 2 && stop(), focusComposer())}
      >
        <Icon name={busy ? "stop" : "up"} />
      </button>
    </form>
  );
}

import { answers, Chat, steps, type Turn } from "graphwire";
import { memo, StrictMode, useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";

const chat = new Chat({ url: "http://127.0.0.1:8000", thread: location.hash.slice(1) || undefined });
history.replaceState(null, "", `#${chat.thread}`);

function App() {
  const { view, busy, problem } = useSyncExternalStore(chat.subscribe, chat.getSnapshot);
  const [refusal, setRefusal] = useState("");
  const attempt = (request: Promise<unknown>) =>
    void request.then(
      () => setRefusal(""),
      (error: Error) => setRefusal(error.message),
    );

  return (
    <main>
      {view.turns.map((turn) => (
        <TurnView key={turn.id} turn={turn} />
      ))}
      {view.current?.questions.map(({ id, value, options }) => (
        <fieldset key={id} disabled={busy}>
          <legend>{JSON.stringify(value)}</legend>
          {options?.map((option, index) => (
            <button key={index} onClick={() => attempt(chat.resume({ [id]: option }))}>
              {typeof option === "string" ? option : JSON.stringify(option)}
            </button>
          ))}
        </fieldset>
      ))}
      <p role="status">{problem?.message ?? (refusal || view.status)}</p>
      <form action={(form) => attempt(chat.send(String(form.get("message"))))}>
        <input name="message" aria-label="Message" size={50} required />
        <button disabled={busy}>Send</button>
      </form>
      {busy && <button onClick={() => attempt(chat.cancel())}>Stop</button>}
      {!busy && view.status === "error" && <button onClick={() => attempt(chat.retry())}>Retry</button>}
    </main>
  );
}

// A turn that did not change is the same object, so only the newest is drawn again for a token.
const TurnView = memo(({ turn }: { turn: Turn }) => (
  <article>
    <h3>{turn.message}</h3>
    <ul>
      {steps(turn).map((step) => (
        <li key={step.id}>{`${step.text || step.stage} (${step.progress})`}</li>
      ))}
    </ul>
    <p>{answers(turn).join("\n\n")}</p>
    {turn.error && <p role="alert">{`${turn.error.message} (${turn.error.ref})`}</p>}
  </article>
));

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);

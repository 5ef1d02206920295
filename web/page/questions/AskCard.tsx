import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isPlainEnter } from "../Composer";
import { t } from "../i18n";
import { asText, isFields } from "../values";
import type { Ask, Choice, Form } from "./asks";

export interface Answer {
  by: Choice | Form;
  value: unknown;
}

interface Props {
  ask: Ask;
  /** This is the only decision, so giving it sends it. */
  alone: boolean;
  answer?: Answer;
  record(answer?: Answer): void;
}

export function AskCard({ ask, alone, answer, record }: Props) {
  const [form, setForm] = useState(ask.forms.find((each) => !each.label));
  const id = useId();
  const choose = (choice: Choice) => (setForm(undefined), record({ by: choice, value: choice.value }));
  const openers = ask.forms.filter((each) => each.label);
  return (
    <div class="ask" role="group" aria-labelledby={ask.prompt && id}>
      {ask.prompt && (
        <p id={id} class="prompt" dir="auto">
          {ask.prompt}
        </p>
      )}
      {ask.description && <p class="description">{ask.description}</p>}
      <Details value={ask.details} />
      <div class="actions">
        {ask.choices.map((choice) => (
          <button
            class={alone && choice.primary && !form ? "primary" : undefined}
            aria-pressed={alone ? undefined : answer?.by === choice}
            // The second half of a double click could land on the next question.
            onClick={({ detail }) => detail < 2 && choose(choice)}
          >
            {choice.label}
          </button>
        ))}
        {openers.map((each) => (
          <button aria-expanded={form === each} onClick={() => form !== each && (setForm(each), record())}>
            {each.label}
          </button>
        ))}
      </div>
      {form && <TypedAnswer key={form.label} form={form} alone={alone} record={record} />}
    </div>
  );
}

function Details({ value }: { value: unknown }) {
  if (value === undefined) return null;
  if (!isFields(value)) return <pre tabIndex={0}>{asText(value)}</pre>;
  return (
    <dl>
      {Object.entries(value).map(([name, field]) => (
        <>
          <dt>{name}</dt>
          <dd dir="auto">{asText(field)}</dd>
        </>
      ))}
    </dl>
  );
}

function TypedAnswer({ form, alone, record }: { form: Form } & Pick<Props, "alone" | "record">) {
  const [{ text, json }, setDraft] = useState({ text: form.initial, json: false });
  const box = useRef<HTMLTextAreaElement>(null);
  const faultId = useId();
  const reading = text.trim() ? form.read(text, json) : undefined;
  const answer = reading && "value" in reading ? { by: form, value: reading.value } : undefined;
  const fault = reading && "fault" in reading ? reading.fault : undefined;
  const code = json || form.initial !== "";

  useLayoutEffect(() => void (form.label && box.current!.focus()), []);
  useLayoutEffect(() => void (alone || record(answer)), [text, json]);

  const submit = (event: Event) => {
    event.preventDefault();
    if (alone && answer) record(answer);
  };

  return (
    <form onSubmit={submit}>
      <textarea
        ref={box}
        class={code ? "mono" : undefined}
        rows={Math.min(12, Math.max(2, text.split("\n").length))}
        spellcheck={!code}
        aria-label={form.field}
        aria-invalid={!!fault}
        aria-describedby={faultId}
        placeholder={form.field}
        value={text}
        onInput={(event) => setDraft({ text: event.currentTarget.value, json })}
        onKeyDown={(event) => alone && !code && isPlainEnter(event) && submit(event)}
      />
      <div class="actions">
        {form.offersJson && (
          <label>
            <input type="checkbox" checked={json} onChange={() => setDraft({ text, json: !json })} />{" "}
            {t.asJson}
          </label>
        )}
        <span id={faultId} class="fault" role="status">
          {fault}
        </span>
        {alone && (
          <button class="primary" disabled={!answer}>
            {t.submit}
          </button>
        )}
      </div>
    </form>
  );
}

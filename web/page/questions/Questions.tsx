import type { InterruptEvent } from "graphwire";
import { useMemo, useState } from "preact/hooks";
import { t } from "../i18n";
import { AskCard, type Answer } from "./AskCard";
import { readQuestion, type Ask } from "./asks";

interface Props {
  questions: readonly InterruptEvent[];
  busy: boolean;
  send(answers: Record<string, unknown>): void;
}

/** A lone decision is sent at once. Several are collected, so that each can be changed until all are sent. */
export function Questions({ questions: events, busy, send }: Props) {
  const questions = useMemo(() => events.map(readQuestion), [events]);
  const [answers, setAnswers] = useState(new Map<Ask, Answer>());
  const asks = questions.flatMap((question) => question.asks);

  const submit = (given: Map<Ask, Answer>) =>
    send(
      Object.fromEntries(
        questions.map(({ id, asks, resume }) => [id, resume(asks.map((ask) => given.get(ask)!.value))]),
      ),
    );

  const record = (ask: Ask, answer?: Answer) => {
    const next = new Map(answers);
    if (answer) next.set(ask, answer);
    else next.delete(ask);
    setAnswers(next);
    if (answer && asks.length === 1) submit(next);
  };

  return (
    <fieldset class="questions" disabled={busy}>
      <legend>{t.needsInput}</legend>
      {asks.map((ask) => (
        <AskCard
          ask={ask}
          alone={asks.length === 1}
          answer={answers.get(ask)}
          record={(given) => record(ask, given)}
        />
      ))}
      {asks.length > 1 && (
        <div class="actions footer">
          <span class="hint">{t.answered(answers.size, asks.length)}</span>
          <button class="primary" disabled={answers.size < asks.length} onClick={() => submit(answers)}>
            {t.sendAnswers}
          </button>
        </div>
      )}
    </fieldset>
  );
}

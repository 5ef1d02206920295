// Folds a thread's events into its view. Pure: no argument is changed.
import type { StartEvent, Usage, WireEvent } from "./events.js";
import { applyToParts, cancelWaiting, compact } from "./parts.js";
import { View, type Turn } from "./view.js";

/** Events of an unknown type, or that name a part or turn which began before them, are passed over. */
export function fold(events: Iterable<WireEvent>, view: View = new View()): View {
  for (const event of events) view = apply(view, event);
  return view;
}

function apply(view: View, event: WireEvent): View {
  const { past, current, state } = view;
  if (event.type === "state") return new View(past, current, { ...state, ...event.values });
  if (event.type === "start" && (event.resumes === undefined || !current)) return openTurn(view, event);
  const turn = current && applyToTurn(current, event);
  return turn === current ? view : new View(past, turn, state);
}

function openTurn({ past, current, state }: View, { run, message, message_id, replaces }: StartEvent): View {
  let kept = current ? [...past, abandon(current)] : past;
  if (replaces !== undefined) {
    const first = kept.findIndex((turn) => turn.id === replaces);
    kept = kept.slice(0, Math.max(first, 0));
  }
  const turn: Turn = { id: run, run, status: "running", parts: [], questions: [], message, message_id };
  return new View(kept, compact(turn), state);
}

function abandon(turn: Turn): Turn {
  if (turn.status !== "paused") return turn;
  return { ...turn, status: "cancelled", questions: [], parts: cancelWaiting(turn.parts) };
}

function applyToTurn(turn: Turn, event: WireEvent): Turn {
  switch (event.type) {
    case "start":
      return compact<Turn>({ ...turn, run: event.run, status: "running", questions: [], error: undefined });
    case "interrupt":
      return { ...turn, questions: [...turn.questions, event] };
    case "paused":
      return { ...turn, status: "paused" };
    case "done": {
      const status = event.reason === "complete" ? "done" : "cancelled";
      return compact<Turn>({ ...turn, status, usage: sum(turn.usage, event.usage) });
    }
    case "error":
      return { ...turn, status: "error", questions: [], error: event };
    default: {
      const parts = applyToParts(turn.parts, event);
      return parts === turn.parts ? turn : { ...turn, parts };
    }
  }
}

function sum(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    total_tokens: a.total_tokens + b.total_tokens,
  };
}

// What a thread looks like to its user. As JSON it equals the Python `View`.
import type { CitationEvent, DataEvent, ErrorEvent, InterruptEvent, ToolEvent, Usage } from "./events.js";

export type Status = "running" | "paused" | "done" | "cancelled" | "error";
export type Progress = "running" | "waiting" | "done" | "failed" | "cancelled";

/** Marks a task that ran beside a sibling. A symbol, so that it stays out of the JSON. */
export const PARALLEL: unique symbol = Symbol("parallel");

export interface TaskView {
  readonly type: "task";
  readonly id: string;
  readonly name: string;
  readonly kind: "node" | "graph";
  readonly status: Progress;
  /** The parent, named as on every other part. */
  readonly task?: string;
  readonly tool?: string;
  readonly key?: string;
  readonly [PARALLEL]?: true;
}

/** The latest word on one stage of one task. `progress` says whether to show a spinner. */
export interface StepView {
  readonly type: "step";
  readonly id: string;
  readonly task: string;
  readonly stage: string;
  readonly status: string;
  readonly text: string;
  readonly progress: Progress;
  readonly data?: Record<string, unknown>;
}

export interface MessageView {
  readonly type: "message";
  readonly id: string;
  readonly role: "answer" | "subtask";
  readonly status: "streaming" | "done" | "stopped";
  readonly text: string;
  readonly reasoning: string;
  readonly task?: string;
}

export interface ToolView {
  readonly type: "tool";
  readonly id: string;
  readonly task: string;
  readonly name: string;
  readonly status: ToolEvent["status"];
  readonly args_text: string;
  readonly args?: Record<string, unknown>;
  readonly result?: unknown;
}

export type Part = TaskView | StepView | MessageView | ToolView | CitationEvent | DataEvent;
export type PartOf<T extends Part["type"]> = Extract<Part, { type: T }>;

/** One user message and every run that it led to. `parts` are in order of first appearance. */
export interface Turn {
  readonly id: string;
  readonly run: string;
  readonly status: Status;
  readonly parts: readonly Part[];
  readonly questions: readonly InterruptEvent[];
  readonly message?: string;
  readonly message_id?: string;
  readonly error?: ErrorEvent;
  readonly usage?: Usage;
}

/** The newest turn is held apart, so that a token never copies the list of turns. */
export class View {
  #turns?: readonly Turn[];

  constructor(
    readonly past: readonly Turn[] = [],
    readonly current: Turn | undefined = undefined,
    readonly state: Readonly<Record<string, unknown>> = {},
  ) {}

  get status(): Status | "idle" {
    return this.current?.status ?? "idle";
  }

  get turns(): readonly Turn[] {
    return (this.#turns ??= this.current ? [...this.past, this.current] : this.past);
  }

  toJSON() {
    return { status: this.status, turns: this.turns, state: this.state };
  }
}

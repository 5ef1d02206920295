// Generated from docs/events.schema.json by `npm run types`. Do not edit.

/**
 * One graphwire event, protocol 1.
 */
export type WireEvent =
  | StartEvent
  | TaskEvent
  | StageEvent
  | CitationEvent
  | DataEvent
  | MessageEvent
  | TokenEvent
  | ReasoningEvent
  | ToolEvent
  | StateEvent
  | InterruptEvent
  | PausedEvent
  | DoneEvent
  | ErrorEvent;

/**
 * Opens a run. Without `resumes` it also opens a turn, and abandons whatever was waiting.
 */
export interface StartEvent {
  type: "start";
  run: string;
  thread: string;
  protocol: number;
  message?: string;
  resumes?: string;
  message_id?: string;
  replaces?: string;
}
/**
 * Opens or closes the area of one node or child graph.
 */
export interface TaskEvent {
  type: "task";
  id: string;
  name: string;
  kind: "graph" | "node";
  status: "cancelled" | "done" | "failed" | "start" | "waiting";
  parent?: string;
  tool?: string;
  key?: string;
}
/**
 * A step's progress, in the graph's own words.
 */
export interface StageEvent {
  type: "stage";
  id: string;
  task: string;
  stage: string;
  status: string;
  text: string;
  data?: Record<string, unknown>;
}
/**
 * Sources for the text that follows.
 */
export interface CitationEvent {
  type: "citation";
  id: string;
  task: string;
  docs: unknown[];
}
/**
 * Any other value that the graph wrote to its stream.
 */
export interface DataEvent {
  type: "data";
  id: string;
  task: string;
  value: unknown;
  name?: string;
}
/**
 * Opens, closes, rewrites or removes a bubble.
 */
export interface MessageEvent {
  type: "message";
  id: string;
  role: "answer" | "subtask";
  status: "done" | "replaced" | "retracted" | "start" | "stopped";
  task?: string;
  text?: string;
}
/**
 * Text to append to a bubble.
 */
export interface TokenEvent {
  type: "token";
  text: string;
  message: string;
  node: string;
  task?: string;
}
/**
 * Text to append to a bubble's thinking panel.
 */
export interface ReasoningEvent {
  type: "reasoning";
  text: string;
  message: string;
}
/**
 * Updates a tool card.
 */
export interface ToolEvent {
  type: "tool";
  id: string;
  task: string;
  name: string;
  status: "cancelled" | "done" | "failed" | "preparing" | "running" | "waiting";
  args_delta?: string;
  args?: Record<string, unknown>;
  result?: unknown;
}
/**
 * The listed state keys that changed.
 */
export interface StateEvent {
  type: "state";
  values: Record<string, unknown>;
}
/**
 * A question for the user. `options` are resume values; with `approval`, they are approve then reject.
 */
export interface InterruptEvent {
  type: "interrupt";
  id: string;
  value: unknown;
  task?: string;
  tools?: string[];
  options?: unknown[];
  approval?: boolean;
}
/**
 * Terminal: the run waits for the user.
 */
export interface PausedEvent {
  type: "paused";
}
/**
 * Terminal: the run completed or was cancelled.
 */
export interface DoneEvent {
  type: "done";
  reason: "cancelled" | "complete";
  usage?: Usage;
}
/**
 * Tokens of every model call in one run, hidden ones included.
 */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  total_tokens: number;
}
/**
 * Terminal: the run failed. `ref` finds the cause in the server's log.
 */
export interface ErrorEvent {
  type: "error";
  code: string;
  message: string;
  ref: string;
}

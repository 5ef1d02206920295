export { Api, isTerminal } from "./api.js";
export type { ApiOptions, Batch, Paging, RunRequest, ThreadPage, ThreadSummary } from "./api.js";
export { Chat, type ChatOptions, type Snapshot } from "./chat.js";
export type * from "./events.js";
export { fold } from "./fold.js";
export { Problem } from "./problem.js";
export * from "./select.js";
export { View } from "./view.js";
export type { MessageView, Part, Progress, Status, StepView, TaskView, ToolView, Turn } from "./view.js";

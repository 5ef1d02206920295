// How each event changes a turn's parts. A part that does not change keeps its identity.
import type { MessageEvent, StageEvent, TaskEvent, ToolEvent, WireEvent } from "./events.js";
import { PARALLEL, type MessageView, type Part, type PartOf, type Progress, type TaskView } from "./view.js";

type Parts = readonly Part[];

// A stage's status is the app's own word. Any word but these leaves the step open until its task ends.
const STAGE_ENDINGS = new Map<string, Progress>([
  ...["done", "complete", "completed", "finished", "success", "ok", "end", "skipped"].map(meaning("done")),
  ...["failed", "error"].map(meaning("failed")),
  ...["cancelled", "canceled"].map(meaning("cancelled")),
]);

function meaning(progress: Progress) {
  return (word: string) => [word, progress] as const;
}

export function applyToParts(parts: Parts, event: WireEvent): Parts {
  switch (event.type) {
    case "token":
      return editMessage(parts, event.message, (old) => ({ ...old, text: old.text + event.text }));
    case "reasoning":
      return editMessage(parts, event.message, (old) => ({ ...old, reasoning: old.reasoning + event.text }));
    case "message":
      return applyMessage(parts, event);
    case "task":
      return applyTask(parts, event);
    case "stage":
      return applyStage(parts, event);
    case "tool":
      return applyTool(parts, event);
    case "citation":
    case "data":
      return put(parts, find(parts, event.type, event.id), event);
    default:
      return parts;
  }
}

export function cancelWaiting(parts: Parts): Parts {
  return parts.map((part) => {
    if (part.type === "step") return part.progress === "waiting" ? { ...part, progress: "cancelled" } : part;
    if (part.type !== "task" && part.type !== "tool") return part;
    return part.status === "waiting" ? { ...part, status: "cancelled" } : part;
  });
}

/** Drops absent fields, which the protocol omits. */
export function compact<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field != null)) as T;
}

// From the end, where the parts that still change are.
function find<T extends Part["type"]>(parts: Parts, type: T, id: string): PartOf<T> | undefined {
  return parts.findLast((part): part is PartOf<T> => part.id === id && part.type === type);
}

function put(parts: Parts, old: Part | undefined, part: Part): Parts {
  return old ? parts.with(parts.lastIndexOf(old), part) : [...parts, part];
}

function editMessage(parts: Parts, id: string, edit: (old: MessageView) => MessageView): Parts {
  const old = find(parts, "message", id);
  return old ? put(parts, old, edit(old)) : parts;
}

function applyMessage(parts: Parts, { id, role, status, task, text }: MessageEvent): Parts {
  const old = find(parts, "message", id);
  if (status === "start") {
    const opened: MessageView = {
      type: "message",
      id,
      role,
      status: "streaming",
      text: "",
      reasoning: "",
      task,
    };
    return put(parts, old, compact(opened));
  }
  if (!old) return parts;
  if (status === "retracted") return parts.filter((part) => part !== old);
  return put(parts, old, { ...old, status: status === "stopped" ? status : "done", text: text ?? old.text });
}

function applyTask(parts: Parts, event: TaskEvent): Parts {
  const { id, name, kind, parent, tool, key } = event;
  const status = event.status === "start" ? "running" : event.status;
  const old = find(parts, "task", id);
  const task = compact<TaskView>({ type: "task", id, name, kind, status, task: parent, tool, key });
  const runsBeside = (part: Part): part is TaskView =>
    status === "running" &&
    part.type === "task" &&
    part.status === status &&
    part.task === parent &&
    part.id !== id;
  const parallel = old?.[PARALLEL] || parts.some(runsBeside);
  return put(parts, old, parallel ? { ...task, [PARALLEL]: true } : task).map((part) => {
    if (part.type === "step" && part.task === id) {
      return { ...part, progress: STAGE_ENDINGS.get(part.status) ?? status };
    }
    return runsBeside(part) && !part[PARALLEL] ? { ...part, [PARALLEL]: true } : part;
  });
}

function applyStage(parts: Parts, { id, task, stage, status, text, data }: StageEvent): Parts {
  const old = parts.findLast((part) => part.type === "step" && part.task === task && part.stage === stage);
  const progress = STAGE_ENDINGS.get(status) ?? "running";
  return put(
    parts,
    old,
    compact({ type: "step", id: old?.id ?? id, task, stage, status, text, progress, data }),
  );
}

function applyTool(parts: Parts, { id, task, name, status, args_delta, args, result }: ToolEvent): Parts {
  const old = find(parts, "tool", id);
  const args_text = (old?.args_text ?? "") + (args_delta ?? "");
  const card = { id, task, name: old?.name ?? name, status, args_text, args: args ?? old?.args, result };
  return put(parts, old, compact({ type: "tool", ...card }));
}

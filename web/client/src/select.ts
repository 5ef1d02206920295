// Ways to read a turn.
import { PARALLEL, type Part, type PartOf, type TaskView, type Turn } from "./view.js";

const ofType =
  <T extends Part["type"]>(type: T) =>
  (turn: Pick<Turn, "parts">) =>
    turn.parts.filter((part): part is PartOf<T> => part.type === type);

export const tasks = ofType("task");
export const steps = ofType("step");
export const messages = ofType("message");
export const tools = ofType("tool");
export const data = ofType("data");

export function sources(turn: Pick<Turn, "parts">): unknown[] {
  return ofType("citation")(turn).flatMap((citation) => citation.docs);
}

export function answers(turn: Pick<Turn, "parts">): string[] {
  return messages(turn).flatMap(({ role, text }) => (role === "answer" && text ? [text] : []));
}

/** Whether the task was seen running at the same time as a sibling. */
export function isParallel(task: TaskView): boolean {
  return task[PARALLEL] ?? false;
}

/** A task with its own parts, which the functions above can read. The root has no task. */
export interface TaskNode {
  task?: TaskView;
  parts: Part[];
  children: TaskNode[];
}

export function taskTree(turn: Turn): TaskNode {
  const root: TaskNode = { parts: [], children: [] };
  const nodes = new Map<string | undefined, TaskNode>();
  for (const task of tasks(turn)) nodes.set(task.id, { task, parts: [], children: [] });
  for (const part of turn.parts) {
    const owner = nodes.get(part.task) ?? root;
    if (part.type === "task") owner.children.push(nodes.get(part.id)!);
    else owner.parts.push(part);
  }
  return root;
}

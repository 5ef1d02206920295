// Decides which tasks get an area of their own. The others pour their parts into the area around them.
import { isParallel, taskTree, type Part, type TaskNode, type TaskView, type Turn } from "graphwire";

export interface Area {
  task?: TaskView;
  title: string;
  /** A task's place here is its area, in `areas`. */
  parts: Part[];
  areas: Map<string, Area>;
}

export function layOut(turn: Turn): Area {
  const root: Area = { title: "", parts: [], areas: new Map() };
  const homes = new Map<string | undefined, Area>();
  const place = (node: TaskNode, around: Area, parent?: TaskView) => {
    const task = node.task!;
    let home = around;
    if (standsAlone(node, around !== root)) {
      home = { task, title: titleOf(task, parent), parts: [], areas: new Map() };
      around.areas.set(task.id, home);
    }
    homes.set(task.id, home);
    for (const child of node.children) place(child, home, task);
  };
  for (const node of taskTree(turn).children) place(node, root);
  for (const part of turn.parts) {
    const home = homes.get(part.task) ?? root;
    if (part.type !== "task" || home.areas.has(part.id)) home.parts.push(part);
  }
  return root;
}

function standsAlone({ task, parts }: TaskNode, nested: boolean): boolean {
  if (task!.kind === "graph") return true;
  // A tool's card is already an area, and a node with nothing of its own only wraps its children.
  if (parts.length === 0 || parts.some((part) => part.type === "tool")) return false;
  const speaksAside = parts.some((part) => part.type === "message" && part.role === "subtask");
  return isParallel(task!) || task!.key !== undefined || (speaksAside && !nested);
}

/** A graph that was given no name is called "LangGraph", which says less than the node that ran it. */
function titleOf({ name }: TaskView, parent?: TaskView): string {
  return name === "LangGraph" && parent ? parent.name : name;
}

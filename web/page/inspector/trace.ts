// A run's trace, as the server gives it, and what the inspector reads from it.
import { isTerminal, Problem, type Api, type WireEvent } from "graphwire";
import { useEffect, useState } from "preact/hooks";

interface TaskRecord {
  id: string;
  name: string;
  status: string;
  parent: string | null;
}

export interface CallRecord {
  id: string;
  task: string;
  node: string;
  model: string;
  status: string;
  verdict: { role: "answer" | "subtask" | null; rule: number; reason: string; fix: string | null };
  streamed: boolean;
  cached: boolean;
  text: string;
}

/** `at` is milliseconds since the run began. */
export interface Entry {
  at: number;
  event?: WireEvent;
  task?: TaskRecord;
  call?: CallRecord;
  answer?: { call: string | null };
}

export interface Trace {
  entries: Entry[];
  dropped: number;
}

export interface Span {
  name: string;
  kind: "task" | "shown" | "hidden";
  status: string;
  from: number;
  to?: number;
  inner: Span[];
}

const POLL_MS = 400;

export function useTrace(api: Api, run: string): Trace {
  const [trace, setTrace] = useState<Trace>({ entries: [], dropped: 0 });
  useEffect(() => {
    const stop = new AbortController();
    const read = async (entries: Entry[]) => {
      try {
        const more = await api.request<Trace>(`/dev/runs/${run}?after=${entries.length}`, {
          signal: stop.signal,
        });
        setTrace({ ...more, entries: (entries = [...entries, ...more.entries]) });
        if (more.entries.some(({ event }) => event && isTerminal(event))) return;
      } catch (error) {
        if (stop.signal.aborted || !Problem.from(error).transient) return;
      }
      setTimeout(read, POLL_MS, entries);
    };
    void read([]);
    return () => stop.abort();
  }, [run]);
  return trace;
}

/** Tasks and model calls, nested. A task that is retried gets a span for each attempt. */
export function spansOf(entries: Entry[]): Span[] {
  const roots: Span[] = [];
  const latest = new Map<string | null, Span>();
  for (const { at, task, call } of entries) {
    const record = task ?? call;
    if (!record) continue;
    const open = latest.get(record.id);
    const kind = task ? "task" : call!.verdict.role ? "shown" : "hidden";
    if (open && record.status !== "start") {
      Object.assign(open, { to: at, status: record.status, kind });
      continue;
    }
    const span: Span = { name: task?.name ?? call!.model, kind, status: record.status, from: at, inner: [] };
    (latest.get(task ? task.parent : call!.task)?.inner ?? roots).push(span);
    latest.set(record.id, span);
  }
  return roots;
}

/** The latest word on each model call. */
export function callsOf(entries: Entry[]): CallRecord[] {
  return [...new Map(entries.flatMap(({ call }) => (call ? [[call.id, call] as const] : []))).values()];
}

/** When the answer's first token was made. A sub-task's text does not count. */
export function firstToken(entries: Entry[]): number | undefined {
  const answers = new Set<string>();
  return entries.find(({ event }) => {
    if (event?.type === "message" && event.role === "answer") answers.add(event.id);
    return event?.type === "token" && answers.has(event.message);
  })?.at;
}

export function duration(ms: number | undefined): string {
  if (ms === undefined) return "–";
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

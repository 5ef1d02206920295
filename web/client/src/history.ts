// The part of a thread that this client holds, and how the server's pages join it.
import type { ThreadPage } from "./api.js";
import type { StartEvent, WireEvent } from "./events.js";
import { fold } from "./fold.js";
import { View } from "./view.js";

const isStart = (event: WireEvent) => event.type === "start";

export class History {
  view = new View();
  /** The cursor of the page before the oldest turn held. */
  earlier?: string;
  #starts: StartEvent[] = [];

  has(run: string): boolean {
    return this.#starts.findLast((start) => start.run === run) !== undefined;
  }

  append(events: WireEvent[]): void {
    this.#starts.push(...events.filter(isStart));
    this.view = fold(events, this.view);
  }

  /** Whether the thread's newest page shows nothing that is not already held. */
  isCurrent(page: ThreadPage | undefined): boolean {
    if (!page) return this.#starts.length === 0;
    if (page.active) return this.has(page.active);
    const starts = page.events.filter(isStart);
    return this.#overlap(starts) === starts.length;
  }

  /** Adds what the newest page has beyond what is held, or starts afresh if the two do not meet. */
  catchUp(page: ThreadPage | undefined): void {
    const events = page?.events ?? [];
    const starts = events.filter(isStart);
    const held = this.view.status === "running" ? 0 : this.#overlap(starts);
    if (held === 0) [this.view, this.#starts, this.earlier] = [new View(), [], page?.next];
    const firstNew = starts[held];
    if (firstNew) this.append(events.slice(events.indexOf(firstNew)));
  }

  prepend(page: ThreadPage): void {
    const { past, current, state, turns } = this.view;
    const held = new Set(turns.map((turn) => turn.id));
    // Later turns may have abandoned or replaced some on this page, which their `start` events tell.
    const older = fold([...page.events, ...this.#starts]);
    const added = older.turns.filter((turn) => !held.has(turn.id));
    this.view = new View([...added, ...past], current, { ...older.state, ...state });
    this.#starts = [...page.events.filter(isStart), ...this.#starts];
    this.earlier = page.next;
  }

  /** How many of a page's runs, from its first, are held; 0 unless they are the newest held, in order. */
  #overlap(starts: StartEvent[]): number {
    const from = this.#starts.findLastIndex((start) => start.run === starts[0]?.run);
    const shared = from < 0 ? [] : this.#starts.slice(from);
    return shared.every((start, index) => start.run === starts[index]?.run) ? shared.length : 0;
  }
}

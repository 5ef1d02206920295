// Keeps a `History` in step with the server: loads it, reads each run, and heals after any failure.
import { isTerminal, type Api } from "./api.js";
import type { WireEvent } from "./events.js";
import { History } from "./history.js";
import { Problem } from "./problem.js";
import { backoff, sleep } from "./waiting.js";

export interface FollowerOptions {
  thread: string;
  /** The id was made up here, so there is nothing to ask about until the first run starts. */
  fresh: boolean;
  poll: number;
  onChange(events: WireEvent[]): void;
}

export class Follower {
  readonly history = new History();
  loaded: boolean;
  /** Why the latest attempt failed, until one succeeds. */
  problem?: Problem;

  #fresh: boolean;
  #reading?: { run: string; after: number };
  #expected?: string;
  #justRead = false;
  #failures = 0;
  #alarm = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly options: FollowerOptions,
  ) {
    this.loaded = this.#fresh = options.fresh;
  }

  /** Whether a run is known to exist whose end has not been read. */
  get behind(): boolean {
    return this.#reading !== undefined || this.#expected !== undefined;
  }

  /** Names a run that was just started. Without one, a run may have started unseen. */
  expect(run?: string): void {
    this.#fresh = false;
    if (run && !this.history.has(run) && run !== this.#reading?.run) this.#expected = run;
    this.wake();
  }

  readonly wake = (): void => this.#alarm.abort();

  /** The only loop that adds runs, so that none can be added twice or out of order. */
  async run(stop: AbortSignal): Promise<void> {
    stop.addEventListener("abort", this.wake);
    while (!stop.aborted) {
      const { signal: alarm } = (this.#alarm = new AbortController());
      try {
        await this.#step(stop);
        if (!this.behind && !this.#justRead)
          await (this.options.poll && !this.#fresh ? sleep(this.options.poll, alarm) : rung(alarm));
      } catch (error) {
        if (stop.aborted) return;
        this.problem = Problem.from(error);
        this.options.onChange([]);
        await sleep(backoff(this.#failures++), alarm);
      }
    }
  }

  async #step(stop: AbortSignal): Promise<void> {
    if (this.loaded && !this.#reading && this.#expected) {
      [this.#reading, this.#expected] = [{ run: this.#expected, after: 0 }, undefined];
    }
    if (this.#reading) await this.#read(this.#reading, stop);
    else if (!this.#fresh) await this.#check(stop);
  }

  async #read(cursor: { run: string; after: number }, stop: AbortSignal): Promise<void> {
    try {
      for await (const { events, after } of this.api.events(cursor.run, cursor.after, stop)) {
        stop.throwIfAborted();
        cursor.after = after;
        this.history.append(events);
        if (events.some(isTerminal)) [this.#reading, this.#justRead] = [undefined, true];
        this.#succeed(events);
      }
    } catch (error) {
      if (!(error instanceof Problem && (error.code === "not_found" || error.code === "bad_input")))
        throw error;
    }
    if (this.#reading !== cursor) return;
    // The run is gone, shorter than was read, or over with no ending seen: only the thread can say what is left.
    await this.#reload(stop);
    if (this.#reading?.run === cursor.run) throw Problem.from("The active run cannot be read.");
  }

  async #check(stop: AbortSignal): Promise<void> {
    // A second turn shows whether another client's run slipped in just before the one that was read.
    const limit = this.#justRead ? 2 : 1;
    const newest = this.loaded ? await this.api.thread(this.options.thread, { limit }, stop) : undefined;
    stop.throwIfAborted();
    this.#justRead = false;
    if (this.loaded && this.history.isCurrent(newest)) this.#succeed([]);
    else await this.#reload(stop);
  }

  async #reload(stop: AbortSignal): Promise<void> {
    const page = await this.api.thread(this.options.thread, {}, stop);
    stop.throwIfAborted();
    this.history.catchUp(page);
    const run = page?.active;
    this.#reading = run && !this.history.has(run) ? { run, after: 0 } : undefined;
    if (this.#expected && (this.#expected === run || this.history.has(this.#expected)))
      this.#expected = undefined;
    this.loaded = true;
    this.#succeed([]);
  }

  #succeed(events: WireEvent[]): void {
    this.problem = undefined;
    // A stream that opens and is cut at once must still back off.
    if (events.length > 0 || !this.#reading) this.#failures = 0;
    this.options.onChange(events);
  }
}

function rung(alarm: AbortSignal): Promise<unknown> | undefined {
  return alarm.aborted ? undefined : new Promise((resolve) => alarm.addEventListener("abort", resolve));
}

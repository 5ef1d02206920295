// One thread as a store: subscribe to it, read its snapshot, and act on it.
import { Api, randomId, type ApiOptions, type RunRequest } from "./api.js";
import type { WireEvent } from "./events.js";
import { Follower } from "./follower.js";
import { Problem } from "./problem.js";
import type { View } from "./view.js";

export interface ChatOptions extends ApiOptions {
  /** The thread to open. Without it, a new one gets a random id. */
  thread?: string;
  /** Milliseconds between looks for runs that were started elsewhere; 0 turns them off. */
  poll?: number;
  /** Called with each event that is read from a run's stream. */
  onEvent?: (event: WireEvent) => void;
}

export interface Snapshot {
  readonly view: View;
  /** The thread's past has not arrived yet. */
  readonly loading: boolean;
  /** A run is starting or going on, so show Stop instead of Send. */
  readonly busy: boolean;
  /** What was asked for, until its run appears in `view`. */
  readonly pending?: RunRequest;
  /** Both failures are tried again. "refused" needs someone to act, such as by signing in. */
  readonly connection: "online" | "reconnecting" | "refused";
  /** Why `connection` is not "online". */
  readonly problem?: Problem;
  /** `loadEarlier` has more turns to add. */
  readonly hasEarlier: boolean;
}

interface Starting {
  request: RunRequest;
  key: string;
  /** The newest run when this was asked for. Once it is another, the request has appeared or lost a race. */
  after?: string;
  posting?: Promise<string>;
  problem?: Problem;
}

export class Chat {
  readonly api: Api;
  readonly thread: string;

  readonly #follower: Follower;
  readonly #listeners = new Set<() => void>();
  #snapshot: Snapshot;
  #starting?: Starting;
  #unconfirmed?: Starting;
  #following?: AbortController;

  constructor({ thread, poll = 2000, onEvent, ...options }: ChatOptions) {
    this.api = new Api(options);
    this.thread = thread ?? randomId();
    const onChange = (events: WireEvent[]) => {
      if (onEvent) for (const event of events) isolated(() => onEvent(event));
      this.#publish();
    };
    this.#follower = new Follower(this.api, { thread: this.thread, fresh: !thread, poll, onChange });
    this.#snapshot = this.#describe();
  }

  /** The thread is followed while it has a listener. Runs go on without one, and are caught up with later. */
  readonly subscribe = (listener: () => void): (() => void) => {
    const own = () => listener();
    this.#listeners.add(own);
    this.#following ??= this.#follow();
    return () => {
      this.#listeners.delete(own);
      if (this.#listeners.size > 0) return;
      this.#following?.abort();
      this.#following = undefined;
    };
  };

  /** The same object until something changes. */
  readonly getSnapshot = (): Snapshot => this.#snapshot;

  /** Starts a turn. Like `resume` and `retry`, gives the run's id once it is accepted, or throws a `Problem`. */
  readonly send = (message: string | Pick<RunRequest, "message" | "input">): Promise<string> =>
    this.#start(typeof message === "string" ? { message } : message);

  /** Answers pending questions, by id. */
  readonly resume = (answers: Record<string, unknown>): Promise<string> => this.#start({ resume: answers });

  /** Continues a failed or stopped turn from its last checkpoint. */
  readonly retry = (): Promise<string> => this.#start({ retry: true });

  readonly cancel = async (): Promise<void> => {
    // A cancel that overtook its run would find nothing to stop.
    await this.#starting?.posting?.catch(() => {});
    await this.api.cancel(this.thread);
  };

  readonly loadEarlier = async (): Promise<void> => {
    const { history } = this.#follower;
    const before = history.earlier;
    const page = before ? await this.api.thread(this.thread, { before }) : undefined;
    if (page && history.earlier === before) history.prepend(page);
    this.#publish();
  };

  /** Follows the thread until it is loaded and no run is going on. Throws if the server refuses. */
  settled(): Promise<View> {
    return new Promise((resolve, reject) => {
      const check = () => {
        const { view, busy, loading, connection, problem } = this.#snapshot;
        if (connection !== "refused" && (busy || loading)) return;
        unsubscribe();
        if (connection === "refused") reject(problem);
        else resolve(view);
      };
      const unsubscribe = this.subscribe(check);
      if (this.#snapshot.connection !== "refused") check();
    });
  }

  #follow(): AbortController {
    const following = new AbortController();
    const { signal } = following;
    globalThis.addEventListener?.("online", this.#follower.wake, { signal });
    void this.#follower.run(signal);
    return following;
  }

  async #start(request: RunRequest): Promise<string> {
    if (this.#snapshot.busy) throw new Problem(409, "thread_busy", "This thread already has a run going on.");
    const after = this.#snapshot.view.current?.run;
    const starting: Starting = (this.#starting = { request, after, key: this.#keyFor(request, after) });
    const posting = this.api.start(this.thread, request, starting.key, (problem) => {
      starting.problem = problem;
      this.#publish();
    });
    starting.posting = posting;
    this.#publish();
    try {
      const run = await posting;
      this.#follower.expect(run);
      return run;
    } catch (error) {
      if (error instanceof Problem && error.transient) this.#unconfirmed = starting;
      if (error instanceof Problem && (error.transient || error.status === 409)) this.#follower.expect();
      throw error;
    } finally {
      starting.posting = starting.problem = undefined;
      this.#publish();
    }
  }

  /** A request that got no answer may have arrived, so asking again must join it. */
  #keyFor(request: RunRequest, after: string | undefined): string {
    const last = this.#unconfirmed;
    this.#unconfirmed = undefined;
    const same = last && last.after === after && JSON.stringify(last.request) === JSON.stringify(request);
    return same ? last.key : randomId();
  }

  #describe(): Snapshot {
    const { history, loaded, behind } = this.#follower;
    const busy = behind || this.#starting?.posting !== undefined;
    if (!busy) this.#starting = undefined;
    const starting = this.#starting;
    // While the past is loading, a run that appears need not be the one that was asked for.
    if (starting && this.#snapshot.loading) starting.after = history.view.current?.run;
    const problem = this.#follower.problem ?? starting?.problem;
    return {
      view: history.view,
      loading: !loaded,
      busy,
      pending: starting?.after === history.view.current?.run ? starting?.request : undefined,
      connection: !problem ? "online" : problem.transient ? "reconnecting" : "refused",
      problem,
      hasEarlier: history.earlier !== undefined,
    };
  }

  #publish(): void {
    const [last, next] = [this.#snapshot, this.#describe()];
    if ((Object.keys(next) as (keyof Snapshot)[]).every((key) => next[key] === last[key])) return;
    this.#snapshot = next;
    for (const listener of [...this.#listeners]) isolated(listener);
  }
}

/** An app's exception is reported as its own, and is never taken for a lost connection. */
function isolated(callback: () => void): void {
  try {
    callback();
  } catch (error) {
    (globalThis.reportError ?? console.error)(error);
  }
}

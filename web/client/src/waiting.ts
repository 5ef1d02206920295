/** Doubles from a quarter of a second to ten, with jitter so that clients do not return in step. */
export function backoff(failures: number): number {
  return Math.min(10_000, 250 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

/** Aborts a request when its caller does, or when nothing has arrived for `ms`. */
export class Watchdog {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly ms: number,
    private readonly caller?: AbortSignal,
  ) {
    caller?.addEventListener("abort", this.close);
    if (caller?.aborted) this.close();
    else this.feed();
  }

  feed(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.close, this.ms);
  }

  readonly close = (): void => {
    clearTimeout(this.#timer);
    this.caller?.removeEventListener("abort", this.close);
    this.#controller.abort();
  };
}

// The HTTP API, one method for each request.
import { createParser } from "eventsource-parser";
import type { InterruptEvent, WireEvent } from "./events.js";
import { Problem } from "./problem.js";
import { backoff, sleep, Watchdog } from "./waiting.js";

export interface ApiOptions {
  /** Where the graphwire app is mounted, such as "/agent". */
  url: string | URL;
  /** A function is called before every request, so it can renew a token. */
  headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>);
  /** "include" sends cookies to another origin. */
  credentials?: RequestCredentials;
  fetch?: typeof fetch;
  /** Milliseconds without a byte after which a connection counts as cut. Keep it above the heartbeat. */
  timeout?: number;
}

export interface RunRequest {
  message?: string;
  input?: Record<string, unknown>;
  resume?: Record<string, unknown>;
  retry?: true;
}

export type Paging = { before?: string; limit?: number };

export interface ThreadSummary {
  thread: string;
  title: string;
  /** Seconds since the epoch. */
  updated: number;
}

export interface ThreadPage {
  thread: string;
  events: WireEvent[];
  interrupts: InterruptEvent[];
  next?: string;
  active?: string;
}

/** The events of one network read, and the id to reconnect from. */
export interface Batch {
  events: WireEvent[];
  after: number;
}

interface Call {
  method?: string;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

const START_ATTEMPTS = 6;

export function isTerminal(event: WireEvent): boolean {
  return event.type === "done" || event.type === "paused" || event.type === "error";
}

/** `crypto.randomUUID` is missing on plain-HTTP pages. */
export function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Api {
  readonly url: string;
  readonly #options: ApiOptions;

  constructor(options: ApiOptions) {
    this.url = String(options.url).replace(/\/+$/, "");
    this.#options = options;
  }

  threads(paging: Paging = {}): Promise<{ threads: ThreadSummary[]; next?: string }> {
    return this.request(`/threads${query(paging)}`);
  }

  /** A page of finished runs, or nothing for a thread that does not exist. */
  thread(thread: string, paging: Paging = {}, signal?: AbortSignal): Promise<ThreadPage | undefined> {
    return this.request<ThreadPage>(threadPath(thread) + query(paging), { signal }).catch(ignoreMissing);
  }

  async deleteThread(thread: string): Promise<void> {
    await this.request(threadPath(thread), { method: "DELETE" }).catch(ignoreMissing);
  }

  async cancel(thread: string): Promise<void> {
    await this.request(`${threadPath(thread)}/cancel`, { method: "POST", body: {} }).catch(ignoreMissing);
  }

  /** Starts a run and gives its id. The key makes it safe to repeat a request that was cut. */
  async start(thread: string, body: RunRequest, key = randomId(), onRetry?: (problem: Problem) => void) {
    const call = { method: "POST", body, headers: { "Idempotency-Key": key } };
    for (let attempt = 1; ; attempt++) {
      try {
        return (await this.request<{ run: string }>(`${threadPath(thread)}/runs`, call)).run;
      } catch (error) {
        if (!(error instanceof Problem && error.transient) || attempt === START_ATTEMPTS) throw error;
        onRetry?.(error);
        await sleep(backoff(attempt - 1));
      }
    }
  }

  /** Reads a run over one connection, to its terminal event. Any other ending throws a `Problem`. */
  async *events(run: string, after = 0, signal?: AbortSignal): AsyncGenerator<Batch> {
    const watchdog = this.#watchdog(signal);
    try {
      const path = `/runs/${encodeURIComponent(run)}/events${query({ after })}`;
      const response = await this.#fetch(path, { headers: { Accept: "text/event-stream" } }, watchdog);
      if (response.status === 204) return;
      for await (const batch of readBatches(response, after)) {
        watchdog.feed();
        yield batch;
        if (batch.events.some(isTerminal)) return;
      }
      throw new Error("The stream ended without a terminal event.");
    } catch (error) {
      throw Problem.from(error);
    } finally {
      watchdog.close();
    }
  }

  /** Any JSON request below `url`, with this client's credentials. */
  async request<T>(path: string, call: Call = {}): Promise<T> {
    const body = JSON.stringify(call.body); // outside `try`: a value with no JSON is not a network fault
    const watchdog = this.#watchdog(call.signal);
    try {
      const text = await (await this.#fetch(path, { ...call, body }, watchdog)).text();
      return text ? JSON.parse(text) : (undefined as T);
    } catch (error) {
      throw Problem.from(error);
    } finally {
      watchdog.close();
    }
  }

  #watchdog(signal?: AbortSignal): Watchdog {
    return new Watchdog(this.#options.timeout ?? 40_000, signal);
  }

  async #fetch(path: string, call: Call & { body?: string }, { signal }: Watchdog): Promise<Response> {
    const { headers: given, credentials, fetch: send = fetch } = this.#options;
    const headers = new Headers(typeof given === "function" ? await given() : given);
    const own = { Accept: "application/json", ...(call.body && { "Content-Type": "application/json" }) };
    for (const [name, value] of Object.entries({ ...own, ...call.headers })) headers.set(name, value);
    const response = await send(this.url + path, {
      ...call,
      headers,
      credentials,
      signal,
      cache: "no-store",
    });
    if (!response.ok) throw await Problem.read(response);
    return response;
  }
}

/** Connecting, like each heartbeat, gives an empty batch, which shows that the connection lives. */
async function* readBatches(response: Response, after: number): AsyncGenerator<Batch> {
  if (!response.headers.get("Content-Type")?.startsWith("text/event-stream")) {
    throw new Error("The answer is not an event stream.");
  }
  yield { events: [], after };
  const events: WireEvent[] = [];
  const parser = createParser({
    onEvent({ id, data }) {
      events.push(JSON.parse(data));
      if (id) after = Number(id);
    },
  });
  const reader = response.body!.getReader();
  const decoder = new TextDecoder();
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    parser.feed(decoder.decode(read.value, { stream: true }));
    yield { events: events.splice(0), after };
  }
}

function threadPath(thread: string): string {
  return `/threads/${encodeURIComponent(thread)}`;
}

function query(values: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

// A 404 without graphwire's code comes from a wrong `url`, which must not pass for an empty thread.
function ignoreMissing(error: unknown): undefined {
  if (!(error instanceof Problem && error.code === "not_found")) throw error;
  return undefined;
}

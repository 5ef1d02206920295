/** Why a request failed. `status` is 0, and `code` is "network", when no whole answer came. */
export class Problem extends Error {
  override readonly name = "Problem";

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** Whether the same request may well succeed in a moment. */
  get transient(): boolean {
    return this.status === 0 || this.status === 408 || this.status >= 500;
  }

  static from(cause: unknown): Problem {
    return cause instanceof Problem
      ? cause
      : new Problem(0, "network", "The connection was lost.", { cause });
  }

  /** A proxy answers in its own format, so the body may be anything. */
  static async read(response: Response): Promise<Problem> {
    const body = await response.json().catch(() => null);
    const text = [body?.detail, body?.title].find((field) => typeof field === "string");
    return new Problem(response.status, String(body?.code ?? "http"), text ?? `HTTP ${response.status}`);
  }
}

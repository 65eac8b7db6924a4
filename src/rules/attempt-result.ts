/** What an attempt came to, whatever it was sent over. Only `kind` and `retryAfterMs` decide what happens next. */
export interface AttemptResult {
  /**
   * - `delivered`: the receiver has every delivery of the attempt.
   * - `failed`: it may have none of them, so they are tried again.
   * - `too_large`: a failure that a smaller batch may avoid.
   * - `gone`: the receiver wants nothing more, which disables the webhook.
   * - `own_trouble`: Inturn could not make the attempt. That is neither logged nor counted against the webhook.
   */
  kind: "delivered" | "failed" | "too_large" | "gone" | "own_trouble";
  /** How long the receiver asked to be left alone. */
  retryAfterMs?: number | undefined;
  /** For the delivery log. Null if no HTTP answer came, or if the destination has no such thing. */
  statusCode: number | null;
  /** The reason, for the webhook's owner. Null if it was delivered, or if the status code says why not. */
  error: string | null;
  /** The first 4 KiB, as text that any store accepts. */
  responseBody: string;
  durationMs: number;
}

/** The result of an attempt that got no answer, with the reason. */
export function unanswered(kind: "failed" | "own_trouble", error: string, durationMs = 0): AttemptResult {
  return { kind, statusCode: null, error, responseBody: "", durationMs };
}

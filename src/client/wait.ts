import type { InturnError } from "./error.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 8000;

/** Rejects with the signal's reason as soon as it aborts. */
export function wait(millis: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, millis);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** Doubles with each failure, varies so that clients do not return together, and never undercuts `Retry-After`. */
export function pauseAfter(error: InturnError, earlierFailures: number): number {
  const backOff = Math.min(FIRST_PAUSE_MS * 2 ** earlierFailures, LONGEST_PAUSE_MS);
  return Math.max(backOff, error.retryAfterMs ?? 0) * (1 + Math.random() / 4);
}

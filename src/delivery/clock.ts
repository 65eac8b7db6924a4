/** The time that retries, rate limits, expiry and retention go by. Tests pass their own. */
export interface Clock {
  now(): number;
  /** Gives the function that cancels it. */
  after(ms: number, action: () => void): () => void;
}

/** Timers cannot wait a month, and do not follow a clock that is set. Whoever is woken early looks and waits again. */
const LONGEST_TIMER_MS = 3_600_000;

export const systemClock: Clock = {
  now: Date.now,
  after(ms, action) {
    // Node 24 prints a warning for a negative wait.
    const timer = setTimeout(action, Math.max(0, Math.min(ms, LONGEST_TIMER_MS)));
    return () => clearTimeout(timer);
  },
};

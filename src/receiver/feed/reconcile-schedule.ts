const HOUR_MS = 3_600_000;
const MINUTE_MS = 60_000;
const FIRST_RETRY_MS = 1000;

/** Decides when to read the feed: at start, hourly, soon after a failure, and at most once a minute for gaps. */
export class ReconcileSchedule {
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Number.POSITIVE_INFINITY;
  private lastGapRunAt = Number.NEGATIVE_INFINITY;
  private highestSequence: number | undefined;
  private retryMs = FIRST_RETRY_MS;

  constructor(
    private readonly reconcile: () => Promise<unknown>,
    private readonly onFailure: (error: unknown) => void,
    private readonly closing: AbortSignal,
  ) {
    closing.addEventListener("abort", () => clearTimeout(this.timer));
    this.runBy(performance.now());
  }

  sawSequence(sequence: number): void {
    const highest = this.highestSequence;
    this.highestSequence = Math.max(sequence, highest ?? 0);
    if (sequence <= (highest ?? 0) + 1) return;
    const now = performance.now();
    // The first delivery has nothing to be compared with. Look, but leave the minute for a real gap.
    if (highest === undefined) this.runBy(now);
    else {
      if (this.lastGapRunAt <= now) this.lastGapRunAt = Math.max(now, this.lastGapRunAt + MINUTE_MS);
      this.runBy(this.lastGapRunAt);
    }
  }

  private runBy(time: number): void {
    if (time >= this.dueAt || this.closing.aborted) return;
    clearTimeout(this.timer);
    this.dueAt = time;
    this.timer = setTimeout(() => this.run(), Math.max(0, time - performance.now()));
  }

  private async run(): Promise<void> {
    this.dueAt = Number.POSITIVE_INFINITY;
    try {
      await this.reconcile();
      this.retryMs = FIRST_RETRY_MS;
      this.runBy(performance.now() + HOUR_MS);
    } catch (error) {
      if (!this.closing.aborted) this.onFailure(error);
      this.runBy(performance.now() + this.retryMs);
      this.retryMs = Math.min(MINUTE_MS, this.retryMs * 2);
    }
  }
}

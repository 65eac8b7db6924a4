const RECOUNT_MS = 1000;

/** Tells whether the inbox is full. Counting is slow, so it counts only when the additions suggest it may be. */
export class Capacity {
  private atMost = Number.POSITIVE_INFINITY;
  private countedAt = Number.NEGATIVE_INFINITY;
  private addedSinceCount = 0;
  private counting: Promise<void> | undefined;

  constructor(
    private readonly limit: number,
    private readonly countPending: () => Promise<number>,
  ) {}

  added(count: number): void {
    this.addedSinceCount += count;
  }

  async isFull(): Promise<boolean> {
    if (this.atMost + this.addedSinceCount < this.limit) return false;
    if (this.atMost < this.limit || performance.now() - this.countedAt > RECOUNT_MS) {
      this.counting ??= this.recount().finally(() => {
        this.counting = undefined;
      });
      await this.counting;
    }
    return this.atMost >= this.limit;
  }

  private async recount(): Promise<void> {
    this.addedSinceCount = 0;
    this.atMost = await this.countPending();
    this.countedAt = performance.now();
  }
}

/** Allows so many a second, with at most a second's worth as a burst. */
export class TokenBucket {
  readonly #capacity: number;
  #tokens: number;

  constructor(
    readonly perSecond: number,
    private filledAt: number,
  ) {
    this.#capacity = Math.max(1, perSecond);
    this.#tokens = this.#capacity;
  }

  /** Takes a token and gives 0, or gives the milliseconds until there is one. */
  take(now: number): number {
    this.#fill(now);
    if (this.#tokens < 1) return Math.ceil(((1 - this.#tokens) * 1000) / this.perSecond);
    this.#tokens--;
    return 0;
  }

  isFull(now: number): boolean {
    this.#fill(now);
    return this.#tokens >= this.#capacity;
  }

  #fill(now: number): void {
    const elapsed = Math.max(0, now - this.filledAt);
    this.#tokens = Math.min(this.#capacity, this.#tokens + (elapsed * this.perSecond) / 1000);
    this.filledAt = now;
  }
}

/** A clock for `createInturn({ clock })` that moves only when it is told to. */
export class FakeClock {
  readonly #timers = new Set<{ at: number; action: () => void }>();

  constructor(private time = Date.parse("2026-10-20T08:00:00Z")) {}

  now() {
    return this.time;
  }

  after(ms: number, action: () => void) {
    const timer = { at: this.time + ms, action };
    this.#timers.add(timer);
    // The time may have moved on since the caller worked out its wait.
    if (ms <= 0) setImmediate(() => this.advance(0));
    return () => void this.#timers.delete(timer);
  }

  /** A negative `ms` steps the clock back. */
  advance(ms: number) {
    this.time += ms;
    for (const timer of [...this.#timers].sort((a, b) => a.at - b.at)) {
      if (timer.at <= this.time && this.#timers.delete(timer)) timer.action();
    }
  }

  advanceTo(time: string | number) {
    this.advance(new Date(time).getTime() - this.time);
  }
}

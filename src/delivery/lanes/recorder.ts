import { setTimeout as sleep } from "node:timers/promises";
import type { FinishedAttempt } from "../../store/deliveries/record.js";
import type { Store } from "../../store/store.js";

// The longer successes gather, the more of them share a page of the log, but the longer their write holds up a publish.
// So they gather for ten times as long as the last write took.
const GATHER_MS = { shortest: 20, longest: 500, perWriteMs: 10 };
const MOST_PER_TRANSACTION = 2000;
const RETRY_MS = 500;

export interface Recordable {
  attempt: FinishedAttempt;
  lane: { recorded(attempt: FinishedAttempt): void };
}

/** Writes attempts in batches, in the order in which they came. It keeps trying while the store is away. */
export class Recorder {
  #pending: Recordable[] = [];
  #timer: NodeJS.Timeout | undefined;
  #gatherMs = GATHER_MS.shortest;
  #due = false;
  #writing: Promise<void> | undefined;
  #failed = false;
  #discarded = false;

  constructor(
    private readonly store: Store,
    private readonly lease: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  add(item: Recordable, urgent: boolean): void {
    if (this.#discarded) return;
    this.#pending.push(item);
    if (urgent) this.hurry();
    else this.#timer ??= setTimeout(() => this.hurry(), this.#gatherMs);
  }

  /** Writes in this turn of the event loop, or right after the write that is under way. */
  hurry(): void {
    if (this.#due || this.#pending.length === 0) return;
    this.#due = true;
    this.#writing = (this.#writing ?? new Promise<void>(setImmediate)).then(() => this.#write());
    const writing = this.#writing;
    void writing.then(() => {
      if (this.#writing === writing) this.#writing = undefined;
    });
  }

  /** Resolves once all attempts so far are written, or writing them has failed. */
  async flush(): Promise<void> {
    if (this.#failed) return;
    this.hurry();
    await this.#writing;
  }

  /** For when the lease is lost: another server makes those attempts again. */
  discard(): void {
    clearTimeout(this.#timer);
    this.#discarded = true;
    this.#pending = [];
  }

  async #write(): Promise<void> {
    if (this.#failed) await sleep(RETRY_MS);
    this.#due = false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const pending = this.#pending;
    const batch = pending.slice(0, MOST_PER_TRANSACTION);
    if (batch.length === 0) return;
    const startedAt = performance.now();
    try {
      await this.store.run("recordIfLeased", {
        lease: this.lease,
        attempts: batch.map((item) => item.attempt),
        again: this.#failed,
      });
    } catch (error) {
      this.#failed = true;
      this.onError(error);
      return this.hurry();
    }
    this.#failed = false;
    const wanted = (performance.now() - startedAt) * GATHER_MS.perWriteMs;
    this.#gatherMs = Math.min(Math.max(wanted, GATHER_MS.shortest), GATHER_MS.longest);
    pending.splice(0, batch.length);
    for (const { lane, attempt } of batch) lane.recorded(attempt);
    if (batch.length === MOST_PER_TRANSACTION) this.hurry();
  }
}

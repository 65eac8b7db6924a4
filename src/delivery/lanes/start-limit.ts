import { FairPool } from "../../fairness/fair-pool.js";

/** In small attempts. One org gets half of it. */
const PER_TURN = 6;
/** Signing and writing this much takes about as long as all else in an attempt. */
const BYTES_PER_START = 32 * 1024;

/**
 * Lets only a few attempts start in each turn of the event loop, with orgs taking turns. Every call and every round trip
 * to the database waits for a turn, and a thousand busy lanes would make each last 50 ms. It also sends publishers
 * their answers ahead of the deliveries, which then fill the time that the next commit takes.
 */
export class StartLimit {
  readonly #pool = new FairPool(PER_TURN);
  #started: [orgId: number, weight: number][] = [];

  /** Gives a promise only if the caller has to wait. */
  acquire(orgId: number, bytes: number): Promise<void> | undefined {
    const weight = Math.min(PER_TURN / 2, 1 + Math.floor(bytes / BYTES_PER_START));
    const turn = this.#pool.acquire(orgId, weight);
    return turn ? turn.then(() => this.#countStart(orgId, weight)) : void this.#countStart(orgId, weight);
  }

  #countStart(orgId: number, weight: number): void {
    if (this.#started.push([orgId, weight]) > 1) return;
    setImmediate(() => {
      const started = this.#started;
      this.#started = [];
      for (const [orgId, weight] of started) this.#pool.release(orgId, weight);
    });
  }
}

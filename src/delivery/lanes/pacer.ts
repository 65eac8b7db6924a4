import { TokenBucket } from "../../rules/token-bucket.js";
import { type Clock, systemClock } from "../clock.js";

const OWN_TROUBLE_PAUSE_MS = 500;
const LEASE_PAUSE_MS = 100;

/** Holds a lane back: for its rate limit, while the lease is in doubt, and after trouble that is Inturn's own. */
export class Pacer {
  #bucket: TokenBucket | undefined;
  #wait: { cancel(): void; isForRate: boolean } | undefined;
  #closed = false;

  constructor(
    private readonly context: { clock: Clock; mayStart(): boolean },
    private readonly onWaitEnded: () => void,
  ) {}

  get isWaiting(): boolean {
    return this.#wait !== undefined;
  }

  /** Whether a new pacer would allow no more than this one does. */
  get isFresh(): boolean {
    return this.#bucket?.isFull(this.context.clock.now()) ?? true;
  }

  setRate(perSecond: number | null): void {
    if (perSecond === this.#bucket?.perSecond) return;
    this.#bucket = perSecond ? new TokenBucket(perSecond, this.context.clock.now()) : undefined;
  }

  /** Takes the turn for one attempt, or starts to wait for it. */
  takeTurn(): boolean {
    const { clock } = this.context;
    if (!this.context.mayStart()) this.#startWait(systemClock, LEASE_PAUSE_MS, false);
    else {
      const ms = this.#bucket?.take(clock.now());
      if (!ms) return true;
      this.#startWait(clock, ms, true);
    }
    return false;
  }

  backOff(): void {
    this.#startWait(systemClock, OWN_TROUBLE_PAUSE_MS, false);
  }

  /** For when the limit may have changed. If it has not, the next turn waits again. */
  dropRateWait(): void {
    if (this.#wait?.isForRate) this.#dropWait();
  }

  close(): void {
    this.#closed = true;
    this.#dropWait();
  }

  #dropWait(): void {
    this.#wait?.cancel();
    this.#wait = undefined;
  }

  #startWait(clock: Clock, ms: number, isForRate: boolean): void {
    this.#dropWait();
    if (this.#closed) return;
    const cancel = clock.after(ms, () => {
      this.#wait = undefined;
      this.onWaitEnded();
    });
    this.#wait = { cancel, isForRate };
  }
}

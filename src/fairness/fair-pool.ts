/** An org may hold up to this many times what is still free, so it can take most of an idle pool, but never all. */
const GREED = 7;

interface Waiter {
  amount: number;
  grant(): void;
}

/** A scarce thing that orgs share. Those who wait take turns, org by org. */
export class FairPool {
  readonly #held = new Map<number, number>();
  readonly #waiting = new Map<number, Waiter[]>();
  #free: number;

  constructor(capacity: number) {
    this.#free = capacity;
  }

  /** Gives a promise only if the caller has to wait. */
  acquire(orgId: number, amount: number): Promise<void> | undefined {
    if (!this.#waiting.has(orgId) && this.#take(orgId, amount)) return undefined;
    return new Promise((grant) => {
      if (!this.#waiting.get(orgId)?.push({ amount, grant })) this.#waiting.set(orgId, [{ amount, grant }]);
    });
  }

  release(orgId: number, amount: number): void {
    const held = (this.#held.get(orgId) ?? 0) - amount;
    if (held > 0) this.#held.set(orgId, held);
    else this.#held.delete(orgId);
    this.#free += amount;
    if (this.#waiting.size > 0) this.#serveWaiting();
  }

  #serveWaiting(): void {
    // An org that is served moves to the back of the map, where this loop meets it again.
    for (const [waitingOrg, waiters] of this.#waiting) {
      if (this.#free <= 0) return;
      const [first] = waiters as [Waiter];
      if (!this.#take(waitingOrg, first.amount)) continue;
      waiters.shift();
      this.#waiting.delete(waitingOrg);
      if (waiters.length > 0) this.#waiting.set(waitingOrg, waiters);
      first.grant();
    }
  }

  #take(orgId: number, amount: number): boolean {
    const held = this.#held.get(orgId) ?? 0;
    if (amount > this.#free || held > this.#free * GREED) return false;
    this.#held.set(orgId, held + amount);
    this.#free -= amount;
    return true;
  }
}

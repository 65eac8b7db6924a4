import { type Account, type OrgKey, Turns } from "./turns.js";

/** This part of a pool is kept for orgs that ask for little, so that they need not wait for others to give back. */
const RESERVE = 1 / 4;
/** An org asks for little if it holds nothing yet, or would then hold no more than this part of the pool. */
const LITTLE = 1 / 16;
/** Of the rest, an org may hold this many times what it leaves: most of an idle pool, but never all. */
const GREED = 7;

interface Waiter {
  amount: number;
  grant(): void;
}

/** Something scarce that orgs hold for a while, such as sockets or memory. Those who must wait take turns. */
export class FairPool {
  readonly #held = new Map<OrgKey, number>();
  readonly #turns = new Turns<Waiter[]>(() => []);
  #free: number;
  /** The org whose turn it is waits for room, so what is given back is saved up for it. */
  #isSaving = false;

  constructor(
    private readonly capacity: number,
    private readonly mostPerOrg = capacity,
  ) {
    this.#free = capacity;
  }

  /** Takes the amount if that needs no wait. */
  tryAcquire(org: OrgKey, amount: number): boolean {
    if (this.#turns.isWaiting(org) || !this.#mayTake(org, amount)) return false;
    this.#add(org, amount);
    return true;
  }

  /** Gives a promise only if the caller has to wait. That rejects, with nothing taken, if the signal comes first. */
  acquire(org: OrgKey, amount: number, signal?: AbortSignal): Promise<void> | undefined {
    if (this.tryAcquire(org, amount)) return undefined;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const account = this.#turns.join(org);
      const giveUp = () => {
        this.#remove(account, waiter);
        this.#serveWaiting();
        reject(signal?.reason);
      };
      const waiter = { amount, grant: () => resolve(signal?.removeEventListener("abort", giveUp)) };
      signal?.addEventListener("abort", giveUp, { once: true });
      if (account.queue.push(waiter) === 1) this.#serveWaiting();
    });
  }

  release(org: OrgKey, amount: number): void {
    this.#add(org, -amount);
    if (this.#turns.line.length > 0) this.#serveWaiting();
  }

  #serveWaiting(): void {
    for (let account = this.#findNext(); account; account = this.#findNext()) {
      const [waiter] = account.queue as [Waiter];
      this.#turns.beginTurn(account);
      this.#remove(account, waiter);
      this.#turns.charge(account.org, waiter.amount);
      this.#add(account.org, waiter.amount);
      waiter.grant();
    }
  }

  #findNext(): Account<Waiter[]> | undefined {
    this.#isSaving = false;
    return this.#turns.line.find(({ org, queue }) => {
      const [{ amount }] = queue as [Waiter];
      if (this.#mayTake(org, amount)) return true;
      // An org that has its share already must wait for its own returns, and holds nobody up.
      this.#isSaving ||= this.#asksLittle(org, amount);
      return false;
    });
  }

  #asksLittle(org: OrgKey, amount: number): boolean {
    const held = this.#held.get(org);
    return held === undefined || held + amount <= Math.min(this.capacity * LITTLE, this.mostPerOrg);
  }

  #mayTake(org: OrgKey, amount: number): boolean {
    if (this.#asksLittle(org, amount)) return amount <= this.#free;
    const wanted = (this.#held.get(org) ?? 0) + amount;
    const left = this.#free - amount - this.capacity * RESERVE;
    return !this.#isSaving && wanted <= Math.min(left * GREED, this.mostPerOrg);
  }

  #add(org: OrgKey, amount: number): void {
    const held = (this.#held.get(org) ?? 0) + amount;
    if (held > 0) this.#held.set(org, held);
    else this.#held.delete(org);
    this.#free -= amount;
  }

  #remove(account: Account<Waiter[]>, waiter: Waiter): void {
    account.queue.splice(account.queue.indexOf(waiter), 1);
    if (account.queue.length === 0) this.#turns.leave(account);
  }
}

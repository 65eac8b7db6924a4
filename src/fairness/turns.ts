/** An org's id or, before that is known, its uid. */
export type OrgKey = number | string;

/** The key of work that is done for no org in particular. It takes its turns like an org. */
export const NO_ORG = 0;

/** Past this many, the accounts of orgs that are not waiting are forgotten. */
const MOST_ACCOUNTS = 10_000;

export interface Account<Queue> {
  readonly org: OrgKey;
  /** What the org is waiting with, in whatever form its user keeps that. */
  readonly queue: Queue;
  work: number;
  isWaiting: boolean;
}

/**
 * Decides which org is served next, wherever orgs compete: of those that wait, the one for which the least work has
 * been done. An org that was away starts level with the one served last, so idleness earns no credit. This is known
 * as start-time fair queueing.
 */
export class Turns<Queue> {
  readonly #accounts = new Map<OrgKey, Account<Queue>>();
  readonly #line: Account<Queue>[] = [];
  /** The work that had been done for the org served last, when its turn began. */
  #level = 0;
  #forgetAt = MOST_ACCOUNTS;

  constructor(private readonly createQueue: () => Queue) {}

  /** The orgs that wait, in the order in which they should be served. */
  get line(): readonly Account<Queue>[] {
    return this.#line;
  }

  isWaiting(org: OrgKey): boolean {
    return this.#accounts.get(org)?.isWaiting ?? false;
  }

  /** Puts the org in line, unless it is there already. */
  join(org: OrgKey): Account<Queue> {
    const account = this.#accountOf(org);
    if (!account.isWaiting) {
      account.work = Math.max(account.work, this.#level);
      this.#insert(account);
    }
    return account;
  }

  leave(account: Account<Queue>): void {
    if (account.isWaiting) this.#line.splice(this.#line.indexOf(account), 1);
    account.isWaiting = false;
  }

  beginTurn(account: Account<Queue>): void {
    this.#level = Math.max(this.#level, account.work);
  }

  /** How much more work has been done for this org than for the one whose turn it is. */
  leadOf(account: Account<Queue>): number {
    return account.work - this.#level;
  }

  /** Counts work that was done for an org, in any unit, which moves it back in line. */
  charge(org: OrgKey, work: number): void {
    const account = this.#accountOf(org);
    const { isWaiting } = account;
    this.leave(account);
    account.work += work;
    if (isWaiting) this.#insert(account);
  }

  #insert(account: Account<Queue>): void {
    this.#line.splice(this.#line.findLastIndex(({ work }) => work <= account.work) + 1, 0, account);
    account.isWaiting = true;
  }

  #accountOf(org: OrgKey): Account<Queue> {
    let account = this.#accounts.get(org);
    if (account) return account;
    if (this.#accounts.size >= this.#forgetAt) {
      for (const { org, isWaiting } of this.#accounts.values()) if (!isWaiting) this.#accounts.delete(org);
      this.#forgetAt = this.#accounts.size + MOST_ACCOUNTS;
    }
    account = { org, queue: this.createQueue(), work: this.#level, isWaiting: false };
    this.#accounts.set(org, account);
    return account;
  }
}

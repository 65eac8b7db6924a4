import { type Account, NO_ORG, Turns } from "../../fairness/turns.js";
import { STEP_WEIGHT } from "../core/operation.js";
import type { Call } from "./calls.js";

/** An org rides along in another's turn only if no more than this much extra work has been done for it. */
const MOST_LEAD_MS = 10;

export interface WaitingCall {
  call: Call;
  orgs: readonly number[];
  /** Undefined for a call that needs a transaction to itself. */
  weight: number | undefined;
  /** Only calls of the same group share a transaction. It is the operation's name, until a call is kept apart. */
  group: string;
  /** Counts up in the order of arrival. */
  number: number;
  arrivedAt: number;
  drainedOrgs: readonly number[];
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** An org's calls, oldest first within each group. */
type Groups = Map<string, WaitingCall[]>;

export const payerOf = ({ orgs }: WaitingCall) => orgs[0] ?? NO_ORG;

/** The calls that wait for the database, and the choice of which make the next step. */
export class WaitingCalls {
  readonly #turns = new Turns<Groups>(() => new Map());

  get isEmpty(): boolean {
    return this.#turns.line.length === 0;
  }

  /** A call that comes back after a failed step gets its old place. */
  add(waiting: WaitingCall): void {
    const groups = this.#turns.join(payerOf(waiting)).queue;
    const calls = groups.get(waiting.group) ?? [];
    calls.splice(calls.findLastIndex(({ number }) => number < waiting.number) + 1, 0, waiting);
    groups.set(waiting.group, calls);
  }

  /** Takes out the calls that meet a condition, of one org or of all. */
  remove(matches: (waiting: WaitingCall) => boolean, org?: number): WaitingCall[] {
    const accounts = this.#turns.line.filter((account) => org === undefined || account.org === org);
    return accounts.flatMap((account) =>
      [...account.queue].flatMap(([group, calls]) => {
        const removed = calls.filter(matches);
        this.#keep(
          account,
          group,
          calls.filter((waiting) => !matches(waiting)),
        );
        return removed;
      }),
    );
  }

  /**
   * Takes the oldest call of the org whose turn it is, and as many of its group, from any org, as fit in a step.
   * Calls for which `mayRun` is false are passed over, and so are the later ones of their org and group.
   */
  takeStep(mayRun: (waiting: WaitingCall) => boolean): WaitingCall[] {
    for (const account of this.#turns.line) {
      let first: WaitingCall | undefined;
      for (const [head] of account.queue.values() as Iterable<[WaitingCall]>) {
        if (head.number < (first?.number ?? Number.POSITIVE_INFINITY) && mayRun(head)) first = head;
      }
      if (!first) continue;
      this.#turns.beginTurn(account);
      return this.#gather(account, first, mayRun);
    }
    return [];
  }

  charge(org: number, ms: number): void {
    this.#turns.charge(org, ms);
  }

  #gather(leader: Account<Groups>, first: WaitingCall, mayRun: (waiting: WaitingCall) => boolean): WaitingCall[] {
    const { group } = first;
    const riders = (first.weight === undefined ? [] : this.#turns.line).filter(
      (account) => account !== leader && account.queue.has(group) && this.#turns.leadOf(account) <= MOST_LEAD_MS,
    );
    const taken: WaitingCall[] = [];
    let room = STEP_WEIGHT;
    for (const account of [leader, ...riders]) {
      const calls = account.queue.get(group) as WaitingCall[];
      const before = taken.length;
      for (const waiting of calls) {
        const weight = waiting.weight ?? STEP_WEIGHT;
        if (waiting !== first && (weight > room || !mayRun(waiting))) break;
        room -= weight;
        taken.push(waiting);
      }
      if (taken.length > before) this.#keep(account, group, calls.slice(taken.length - before));
    }
    return taken;
  }

  #keep(account: Account<Groups>, group: string, calls: WaitingCall[]): void {
    if (calls.length > 0) account.queue.set(group, calls);
    else account.queue.delete(group);
    if (account.queue.size === 0) this.#turns.leave(account);
  }
}

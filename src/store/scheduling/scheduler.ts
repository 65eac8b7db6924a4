import { NO_ORG } from "../../fairness/turns.js";
import { Problem } from "../../protocol/problem.js";
import { isOutage, OrgsNotReady, storeUnavailable } from "../core/errors.js";
import type { Changes } from "../core/transaction.js";
import { type Call, type Committed, operationOf, orgsOf, type Step } from "./calls.js";
import { payerOf, type WaitingCall, WaitingCalls } from "./waiting-calls.js";

/** How long a call waits for an org that another server or program keeps locked. */
const LOCKED_PATIENCE_MS = 20_000;
/** A locked org is tried again after a part of the time waited so far, since most locks are held only briefly. */
const LOCKED_PAUSE = { part: 1 / 10, longestMs: 100 };
/** Calls that have waited through a failure this slow are refused with it, or each would sit out one of its own. */
const SLOW_FAILURE_MS = 1000;

export interface SchedulerOptions {
  /** How many steps run at once, in all and for one org. Work for no org counts as one org with twice the steps. */
  slots: number;
  slotsPerOrg: number;
  /** Runs a step in a transaction of its own. */
  execute(step: Step): Promise<Committed>;
  /** Hears of each commit before its callers do. */
  onCommit(changes: Changes): void;
}

const orgIsLocked = () =>
  new Problem("overloaded", "Another server or program keeps this org locked in the database. Try again shortly.");

/**
 * Runs the store's calls in bounded steps, and gives orgs turns by the time that their steps have taken. An org that
 * cannot be served is set aside, and a call that fails is kept apart from the rest of its step.
 */
export class Scheduler {
  readonly #waiting = new WaitingCalls();
  /** By org: the calls that found it not ready. Later calls of the same operations wait behind them. */
  readonly #setAside = new Map<number, WaitingCall[]>();
  /** The orgs that have a call of `catchUp` waiting or running. */
  readonly #catchingUp = new Set<number>();
  /** The locked orgs that are due to be tried again. */
  readonly #pausing = new Set<number>();
  readonly #stepsOfOrg = new Map<number, number>();
  readonly #running = new Set<Promise<void>>();
  #arrivals = 0;
  #now = 0;
  #isDue = false;
  #isClosed = false;

  constructor(private readonly options: SchedulerOptions) {}

  get isIdle(): boolean {
    return this.#waiting.isEmpty && this.#running.size === 0;
  }

  /** A call whose signal is aborted before its step begins is dropped. */
  run(call: Call, signal?: AbortSignal): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw storeUnavailable(new Error("The store is closed."));
      signal?.throwIfAborted();
      this.#now = call.now;
      const waiting: WaitingCall = {
        call,
        orgs: orgsOf(call),
        weight: operationOf(call).weigh?.(call.input),
        group: call.name,
        number: this.#arrivals++,
        arrivedAt: performance.now(),
        drainedOrgs: [],
        resolve,
        reject,
      };
      signal?.addEventListener("abort", () => {
        for (const _ of this.#waiting.remove((each) => each === waiting, payerOf(waiting))) reject(signal.reason);
      });
      this.#enqueue(waiting);
    });
  }

  /** Refuses what is still waiting, and resolves once the steps under way have ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#running);
    const left = [...this.#waiting.remove(() => true), ...[...this.#setAside.values()].flat()];
    this.#setAside.clear();
    for (const { reject } of left) reject(storeUnavailable(new Error("The store is closed.")));
  }

  #enqueue(waiting: WaitingCall): void {
    for (const org of this.#setAside.size > 0 ? waiting.orgs : []) {
      const calls = this.#setAside.get(org);
      if (calls?.some(({ call }) => call.name === waiting.call.name)) return void calls.push(waiting);
    }
    this.#waiting.add(waiting);
    this.#startSoon();
  }

  /** Waits for the rest of this turn of the event loop, so that calls which arrive together share a step. */
  #startSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      while (!this.#isClosed && this.#running.size < this.options.slots) {
        const calls = this.#waiting.takeStep((waiting) => this.#hasRoomFor(waiting));
        if (calls.length === 0) return;
        const running = this.#runStep(calls).then(() => {
          this.#running.delete(running);
          this.#startSoon();
        });
        this.#running.add(running);
      }
    });
  }

  #hasRoomFor({ orgs }: WaitingCall): boolean {
    const { slotsPerOrg } = this.options;
    return orgs.every((org) => (this.#stepsOfOrg.get(org) ?? 0) < (org === NO_ORG ? 2 : 1) * slotsPerOrg);
  }

  #countSteps(orgs: Set<number>, change: 1 | -1): void {
    for (const org of orgs) {
      const steps = (this.#stepsOfOrg.get(org) ?? 0) + change;
      if (steps > 0) this.#stepsOfOrg.set(org, steps);
      else this.#stepsOfOrg.delete(org);
    }
  }

  async #runStep(calls: WaitingCall[]): Promise<void> {
    const [{ call, drainedOrgs }] = calls as [WaitingCall];
    const step = { name: call.name, calls: calls.map((each) => each.call), now: this.#now, drainedOrgs };
    const orgs = new Set(calls.flatMap((each) => each.orgs));
    const startedAt = performance.now();
    this.#countSteps(orgs, 1);
    const outcome = await this.options.execute(step).catch((error: unknown) => ({ error }));
    this.#countSteps(orgs, -1);
    this.#charge(calls, performance.now() - startedAt, "error" in outcome ? undefined : outcome.extraWeight);
    if ("error" in outcome) return this.#handleFailure(calls, outcome.error, startedAt);

    this.options.onCommit(outcome.changes);
    for (const [at, { resolve }] of calls.entries()) resolve(outcome.results[at]);
  }

  /** Orgs that shared a step pay for its time by their weights. */
  #charge(calls: WaitingCall[], ms: number, weights = new Map<number, number>()): void {
    for (const waiting of calls)
      weights.set(payerOf(waiting), (weights.get(payerOf(waiting)) ?? 0) + (waiting.weight ?? 1));
    let total = 0;
    for (const weight of weights.values()) total += weight;
    for (const [org, weight] of weights) this.#waiting.charge(org, (ms * weight) / total);
  }

  #handleFailure(calls: WaitingCall[], error: unknown, startedAt: number): void {
    if (error instanceof OrgsNotReady) {
      const reasonOf = (waiting: WaitingCall) => waiting.orgs.find((org) => error.orgIds.includes(org));
      // An operation may lock an org that it has not declared. All its calls then wait for that one.
      const undeclared = calls.some(reasonOf) ? undefined : error.orgIds[0];
      for (const waiting of calls) {
        const org = reasonOf(waiting) ?? undeclared;
        if (org === undefined) this.#enqueue(waiting);
        else this.#setAsideFor(org, waiting, error.reason);
      }
    } else if (calls.length > 1 && !isOutage(error)) {
      // Halving finds the call that is at fault in a few steps, and the others still share their commits.
      const halves = [calls.slice(0, calls.length >> 1), calls.slice(calls.length >> 1)];
      for (const half of halves) this.#keepApart(half);
    } else {
      const isSlow = isOutage(error) && performance.now() - startedAt > SLOW_FAILURE_MS;
      const stale = isSlow
        ? this.#waiting.remove(({ arrivedAt }) => performance.now() - arrivedAt > SLOW_FAILURE_MS)
        : [];
      for (const { reject } of [...calls, ...stale]) reject(error);
    }
  }

  /** Queues calls again, to share a step with each other at most. */
  #keepApart(calls: WaitingCall[]): void {
    const mark = this.#arrivals++;
    for (const waiting of calls) {
      waiting.group = `${waiting.call.name} ${mark} ${waiting.drainedOrgs}`;
      this.#enqueue(waiting);
    }
  }

  #setAsideFor(org: number, waiting: WaitingCall, reason: OrgsNotReady["reason"]): void {
    const waitedMs = performance.now() - waiting.arrivedAt;
    if (reason === "locked" && waitedMs > LOCKED_PATIENCE_MS) return waiting.reject(orgIsLocked());
    const calls = this.#setAside.get(org) ?? [];
    const isFirstOfItsKind = !calls.some(({ call }) => call.name === waiting.call.name);
    this.#setAside.set(org, calls);
    calls.push(waiting);
    if (!isFirstOfItsKind) return;
    // The org's other calls of this operation would only spoil the next steps too.
    calls.push(
      ...this.#waiting.remove(
        ({ call, orgs }) => call.name === waiting.call.name && orgs.includes(org),
        payerOf(waiting),
      ),
    );
    if (reason === "behind") void this.#catchUp(org);
    else this.#bringBackAfter(org, Math.min(waitedMs * LOCKED_PAUSE.part, LOCKED_PAUSE.longestMs));
  }

  #bringBackAfter(org: number, ms: number): void {
    if (this.#pausing.has(org)) return;
    this.#pausing.add(org);
    setTimeout(() => {
      this.#pausing.delete(org);
      this.#bringBack(org);
    }, ms);
  }

  #bringBack(org: number): void {
    const calls = this.#isClosed ? [] : (this.#setAside.get(org) ?? []);
    if (calls.length > 0) this.#setAside.delete(org);
    this.#keepApart(calls);
  }

  /** Finishes an org's fan-out and takes in its SQL publishes, step by step in its own turns. */
  async #catchUp(orgId: number): Promise<void> {
    if (this.#catchingUp.has(orgId)) return;
    this.#catchingUp.add(orgId);
    try {
      let askedAt: number;
      do askedAt = this.#arrivals;
      while (await this.run({ name: "catchUp", input: { orgId }, now: this.#now }));
      // What was committed before these calls were made is in now. They need not wait for what has come since.
      for (const waiting of this.#setAside.get(orgId) ?? [])
        if (waiting.number < askedAt) waiting.drainedOrgs = [...waiting.drainedOrgs, orgId];
      this.#bringBack(orgId);
    } catch (error) {
      for (const { reject } of this.#setAside.get(orgId) ?? []) reject(error);
      this.#setAside.delete(orgId);
    } finally {
      this.#catchingUp.delete(orgId);
    }
  }
}

import { NO_OBJECT_QUEUE } from "../event.js";
import type { Inbox } from "../inbox/inbox.js";
import type { Claim, ClaimedRow, Settlement } from "../inbox/types.js";
import { attemptStored, crashedTooOften, failed, type Handling } from "./attempt-stored.js";

/**
 * A crash interrupts every event in progress, so it does not tell which one caused it. One may be a deploy or a
 * power cut. After this many in a row an event is handled alone, and further ones are its own doing.
 */
const CRASHES_BEFORE_ALONE = 2;
const CRASHES_BEFORE_DEAD = 4;

/** A run is a row of events whose outcomes share a commit. These bound what a crash repeats, and a run's memory. */
const LONGEST_RUN = 100;
const RUN_MS = 2;
const LARGEST_BODY_IN_RUN = 64 * 1024;

export interface Tally {
  handled: number;
  failed: number;
}

export const mustRunAlone = (row: ClaimedRow) => row.unfinished >= CRASHES_BEFORE_ALONE;

/**
 * Takes claimed events through their handlers and records the outcomes.
 *
 * Events without an object all wait in one queue, where a commit for each would set the pace, so there the claim
 * extends to a run. An object's events never form one: repeating it after a crash would take the object's state back.
 */
export class ClaimHandler<Db> {
  /** Doubles while handlers are quick, and falls to what the last run got through. */
  private runLength = 1;

  constructor(
    private readonly inbox: Inbox<Db>,
    private readonly handling: Handling<Db>,
  ) {}

  /** Throws if the inbox fails. */
  async handle(claim: Claim<Db>, allowRun: boolean): Promise<Tally> {
    const head = claim.row;
    if (head.unfinished >= CRASHES_BEFORE_DEAD) {
      const outcome = crashedTooOften<Db>(head, this.handling.settings);
      return this.record(claim, { begun: [head.position], passed: [], row: head, outcome });
    }
    const mayExtend = allowRun && head.queue === NO_OBJECT_QUEUE && head.unfinished === 0;
    const followers = mayExtend && this.runLength > 1 ? await this.followersOf(head) : [];
    const begun = [head, ...followers].map(({ position }) => position);
    await claim.begin(begun);

    const endsAt = performance.now() + RUN_MS;
    const passed: number[] = [];
    for (let row = head; ; ) {
      const outcome = await attemptStored(row, this.handling);
      // The next handler may read what this one writes, so writes are committed before it runs.
      const goesOn = outcome.state === "done" && outcome.writes.length === 0 && performance.now() < endsAt;
      const next = goesOn && followers[passed.length];
      if (!next) {
        if (mayExtend) this.runLength = Math.min(LONGEST_RUN, (passed.length + 1) * (goesOn ? 2 : 1));
        return this.record(claim, { begun, passed, row, outcome });
      }
      passed.push(row.position);
      row = next;
    }
  }

  private async followersOf(head: ClaimedRow): Promise<ClaimedRow[]> {
    const rows = await this.inbox.waiting(head.queue, this.runLength - 1, LARGEST_BODY_IN_RUN);
    // One at a time, events go in order of arrival, so a run must not pass an event of another queue.
    const keepsArrivalOrder = this.handling.settings.concurrency === 1;
    const end = rows.findIndex(
      ({ body, unfinished, position }, index) =>
        body === null || unfinished > 0 || (keepsArrivalOrder && position - head.position !== index + 1),
    );
    return (end === -1 ? rows : rows.slice(0, end)) as ClaimedRow[];
  }

  private async record(claim: Claim<Db>, settlement: Settlement<Db>): Promise<Tally> {
    const { row, passed, outcome } = settlement;
    try {
      await claim.settle(settlement);
    } catch (error) {
      if (outcome.writes.length === 0) throw error;
      return this.record(claim, { ...settlement, outcome: failed(row, error, this.handling.settings) });
    }
    return outcome.state === "done" ? { handled: passed.length + 1, failed: 0 } : { handled: passed.length, failed: 1 };
  }
}

import type { LockedOrg } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";

/** A step holds its org's lock, and on SQLite the only writer, so it changes about this many rows at most. */
export const ROWS_PER_STEP = 500;
/** Nor does it read or write more than about this much of events' data or attempt logs. */
export const BYTES_PER_STEP = 1024 * 1024;

export interface StepResult {
  processed: number;
  done: boolean;
  /** From 0 to 1, where the job can tell. */
  progress?: number;
}

/** Does one bounded piece of a job, and moves `state` on. Both are committed together. */
export type JobStep<State> = (tx: Transaction, org: LockedOrg, state: State) => Promise<StepResult>;

import type { LockedOrg } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";

export interface StepResult {
  processed: number;
  done: boolean;
  /** From 0 to 1, where the job can tell. */
  progress?: number;
  /** For a job that goes across orgs: the org whose lock, and turn, its next step takes. */
  nextOrgId?: number;
}

/** Does one bounded piece of a job, and moves `state` on. Both are committed together. */
export type JobStep<State> = (tx: Transaction, org: LockedOrg, state: State) => Promise<StepResult>;

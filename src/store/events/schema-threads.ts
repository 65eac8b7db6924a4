import { OrgThreads } from "../../fairness/org-threads.js";
import { LIMITS } from "../../protocol/limits.js";
import { Problem } from "../../protocol/problem.js";
import type { EventDraft } from "../../rules/event-identity.js";
import type { Fault } from "../../rules/event-schema.js";

export interface CheckJob {
  /** These two are JSON texts. */
  schema: string;
  data: string[];
  /** The schema itself is checked first, and has the first place in the answer. */
  isNew?: boolean;
}

export interface StoredSchema {
  type: string;
  version: number;
  text: string;
}

/** There was no time to check a request's events of one type in the store's own step. */
export class Unchecked extends Error {
  constructor(readonly type: string) {
    super(`Events of type ${type} are yet to be checked against its schema.`);
  }
}

const MOST_WAITING_BYTES = 3 * LIMITS.batchBytes;
/** Counted for each job beside its texts. */
const JOB_OVERHEAD_BYTES = 16 * 1024;

const threads = new OrgThreads<CheckJob, (Fault | null)[]>(new URL("./schema-worker.js", import.meta.url));
const waitingBytesOf = new Map<number, number>();
let waitingBytes = 0;

function countWaiting(orgId: number, bytes: number): void {
  const ofOrg = (waitingBytesOf.get(orgId) ?? 0) + bytes;
  waitingBytes += bytes;
  if (ofOrg > 0) waitingBytesOf.set(orgId, ofOrg);
  else waitingBytesOf.delete(orgId);
}

/** Gives each text's fault or null, up to the first fault. Jobs that are for no org give 0 as `orgId`. */
export async function checkOnThread(orgId: number, job: CheckJob): Promise<(Fault | null)[]> {
  const bytes = job.data.reduce((sum, text) => sum + text.length, job.schema.length + JOB_OVERHEAD_BYTES);
  if ((waitingBytesOf.get(orgId) ?? 0) > LIMITS.batchBytes || waitingBytes + bytes > MOST_WAITING_BYTES)
    throw new Problem("overloaded", "Events are coming faster than their schemas can be checked. Try again shortly.");
  countWaiting(orgId, bytes);
  return threads.run(orgId, () => job).finally(() => countWaiting(orgId, -bytes));
}

/** Fills in `checked` for the drafts of one type, up to the first with a fault. */
export async function checkDrafts(drafts: EventDraft[], { type, version, text }: StoredSchema): Promise<void> {
  const due = drafts.filter((draft) => draft.type === type && draft.checked?.version !== version);
  if (!due[0]) return;
  const faults = await checkOnThread(due[0].orgId, { schema: text, data: due.map((draft) => draft.data) });
  for (const [at, fault] of faults.entries()) (due[at] as EventDraft).checked = { version, fault };
}

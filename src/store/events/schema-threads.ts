import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { FairPool } from "../../fairness/fair-pool.js";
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

const MOST_THREADS = 4;
const IDLE_MS = 10_000;
const MOST_WAITING_BYTES = 3 * LIMITS.batchBytes;
/** Counted for each job beside its texts. */
const JOB_OVERHEAD_BYTES = 16 * 1024;

const threads = new FairPool(MOST_THREADS);
const idle = new Map<Worker, NodeJS.Timeout>();
/** Each org's jobs run one after another, so that it holds one thread at most. */
const queues = new Map<number, { last: Promise<unknown>; bytes: number }>();
let waitingBytes = 0;

async function runOnThread(job: CheckJob): Promise<(Fault | null)[]> {
  const [worker = new Worker(new URL("./schema-worker.js", import.meta.url))] = idle.keys();
  clearTimeout(idle.get(worker));
  idle.delete(worker);
  worker.ref();
  worker.postMessage(job);
  const [faults] = await once(worker, "message");
  worker.unref();
  idle.set(worker, setTimeout(() => idle.delete(worker) && worker.terminate(), IDLE_MS).unref());
  return faults;
}

/** Gives each text's fault or null, up to the first fault. Jobs that are for no org give 0 as `orgId`. */
export async function checkOnThread(orgId: number, job: CheckJob): Promise<(Fault | null)[]> {
  const bytes = job.data.reduce((sum, text) => sum + text.length, job.schema.length + JOB_OVERHEAD_BYTES);
  const queue = queues.get(orgId) ?? { last: Promise.resolve(), bytes: 0 };
  if (queue.bytes > LIMITS.batchBytes || waitingBytes + bytes > MOST_WAITING_BYTES)
    throw new Problem("overloaded", "Events are coming faster than their schemas can be checked. Try again shortly.");
  const turn = queue.last.then(async () => {
    await threads.acquire(orgId, 1);
    return runOnThread(job).finally(() => threads.release(orgId, 1));
  });
  queues.set(orgId, Object.assign(queue, { last: turn.catch(() => {}), bytes: queue.bytes + bytes }));
  waitingBytes += bytes;
  try {
    return await turn;
  } finally {
    waitingBytes -= bytes;
    queue.bytes -= bytes;
    if (queue.bytes === 0) queues.delete(orgId);
  }
}

/** Fills in `checked` for the drafts of one type, up to the first with a fault. */
export async function checkDrafts(drafts: EventDraft[], { type, version, text }: StoredSchema): Promise<void> {
  const due = drafts.filter((draft) => draft.type === type && draft.checked?.version !== version);
  if (!due[0]) return;
  const faults = await checkOnThread(due[0].orgId, { schema: text, data: due.map((draft) => draft.data) });
  for (const [at, fault] of faults.entries()) (due[at] as EventDraft).checked = { version, fault };
}

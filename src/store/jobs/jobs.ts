import type { Job } from "../../protocol/api/common.js";
import { notFound } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import { newPublicId } from "../core/public-id.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { deleteOrgStep, deleteWebhooksStep } from "./deletion.js";
import { erasureStep } from "./erasure.js";
import type { JobStep } from "./job-step.js";
import { replayStep, retryNowStep, skipBacklogStep } from "./queue-jobs.js";

const STEPS = {
  replay: replayStep,
  skip_backlog: skipBacklogStep,
  retry_now: retryNowStep,
  erasure: erasureStep,
  delete_webhook: deleteWebhooksStep,
  delete_org: deleteOrgStep,
} satisfies Record<Job["kind"], JobStep<never>>;

export type JobState<Kind extends Job["kind"]> = Parameters<(typeof STEPS)[Kind]>[2];

function showJob(row: Row<"jobs">): Job {
  return {
    id: row.public_id,
    kind: row.kind,
    status: row.finished_at === null ? "running" : "done",
    processed: row.processed,
    progress: row.progress / 1000,
    created_at: formatMillis(row.created_at),
    finished_at: row.finished_at === null ? null : formatMillis(row.finished_at),
  };
}

async function step(tx: Transaction, org: LockedOrg, job: Row<"jobs">): Promise<Job> {
  const state = JSON.parse(job.state);
  const { processed, done, progress = 0 } = await STEPS[job.kind](tx, org, state);
  const changes = {
    state: done ? "{}" : JSON.stringify(state),
    processed: job.processed + processed,
    progress: done ? 1000 : Math.max(0, Math.min(999, Math.floor(progress * 1000))),
    stepped_at: Math.max(tx.now, job.stepped_at + 1),
    finished_at: done ? tx.now : null,
  };
  await tx.db.updateTable("jobs").set(changes).where("id", "=", job.id).execute();
  tx.changes.hasTasks ||= !done;
  return showJob({ ...job, ...changes });
}

/** Takes the first step at once, so that a small job is done by the time its call answers. */
export async function startJob<Kind extends Job["kind"]>(
  tx: Transaction,
  org: LockedOrg,
  kind: Kind,
  state: JobState<Kind>,
): Promise<Job> {
  const job = await tx.db
    .insertInto("jobs")
    .values({
      public_id: newPublicId("job"),
      org_id: org.id,
      kind,
      state: JSON.stringify(state),
      processed: 0,
      progress: 0,
      created_at: tx.now,
      stepped_at: tx.now,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  return step(tx, org, job);
}

/** Steps the job that has waited longest. */
export async function stepNextJob(tx: Transaction): Promise<boolean> {
  const unfinished = tx.db.selectFrom("jobs").selectAll().where("finished_at", "is", null);
  const next = await unfinished.orderBy("stepped_at").limit(1).executeTakeFirst();
  if (!next) return false;
  const org = (await lockOrgs(tx, [next.org_id])).get(next.org_id);
  // Read again: another server may have stepped it while this one waited for the lock.
  const job = await unfinished.where("id", "=", next.id).executeTakeFirst();
  if (org && job) await step(tx, org, job);
  return true;
}

export async function getJob(
  tx: Transaction,
  { orgId, id, kind }: { orgId: number; id: string; kind: Job["kind"] },
): Promise<Job> {
  const job = await tx.db.selectFrom("jobs").selectAll().where("public_id", "=", id).executeTakeFirst();
  if (job?.org_id !== orgId || job.kind !== kind) throw notFound(kind);
  return showJob(job);
}

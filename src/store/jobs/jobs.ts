import type { Job } from "../../protocol/api/common.js";
import { LIMITS } from "../../protocol/limits.js";
import { notFound, Problem } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { isOutage, OrgsNotReady } from "../core/errors.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import { newPublicId } from "../core/public-id.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { backfillStep } from "./backfill.js";
import { deleteOrgStep, deleteWebhooksStep } from "./deletion.js";
import { erasureStep } from "./erasure.js";
import type { JobStep } from "./job-step.js";
import { replayStep, retryNowStep, skipBacklogStep } from "./queue-jobs.js";
import { recoveryStep } from "./recovery.js";

/** A job is given up once this many processes have started on it and got no further. */
const MOST_STARTS = 3;
/** Starts this close together are those of several servers, and not of one that has died and come back. */
const SAME_START_MS = 1000;

const STEPS = {
  replay: replayStep,
  backfill: backfillStep,
  recovery: recoveryStep,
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
    status: row.finished_at === null ? "running" : row.failed ? "failed" : "done",
    processed: row.processed,
    progress: row.progress / 1000,
    created_at: formatMillis(row.created_at),
    finished_at: row.finished_at === null ? null : formatMillis(row.finished_at),
  };
}

async function step(tx: Transaction, org: LockedOrg, job: Row<"jobs">): Promise<Job> {
  const state = JSON.parse(job.state);
  const { processed, done, progress = 0, nextOrgId = org.id } = await STEPS[job.kind](tx, org, state);
  tx.changes.hasTasks ||= nextOrgId !== org.id;
  const changes = {
    org_id: nextOrgId,
    state: done ? "{}" : JSON.stringify(state),
    processed: job.processed + processed,
    progress: done ? 1000 : Math.max(0, Math.min(999, Math.floor(progress * 1000))),
    stepped_at: Math.max(tx.now, job.stepped_at + 1),
    finished_at: done ? tx.now : null,
    starts: 0,
  };
  await tx.db.updateTable("jobs").set(changes).where("id", "=", job.id).execute();
  return showJob({ ...job, ...changes });
}

const openJobs = (tx: Transaction, orgId: number) =>
  tx.db.selectFrom("jobs").where("org_id", "=", orgId).where("finished_at", "is", null);

async function requireRoomForJob(tx: Transaction, orgId: number): Promise<void> {
  const open = await openJobs(tx, orgId)
    .select("id")
    .limit(LIMITS.openJobs + 1)
    .execute();
  if (open.length <= LIMITS.openJobs) return;
  throw new Problem("rate_limited", `An org may have ${LIMITS.openJobs} jobs running. Try again when one has ended.`);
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
  const shown = await step(tx, org, job);
  if (shown.status !== "running") return shown;
  if (tx.actor?.isOfOrg) await requireRoomForJob(tx, org.id);
  tx.changes.hasTasks = true;
  return shown;
}

/** Committed before a process first steps a job, since a step that kills the process can leave no trace itself. */
async function noteStart(tx: Transaction, job: Row<"jobs">): Promise<void> {
  const isGivenUp = job.starts >= MOST_STARTS;
  if (!isGivenUp) tx.afterCommit.push(() => tx.startedJobs.add(job.id));
  if (tx.shared && job.starts > 0 && !isGivenUp && tx.now - job.stepped_at < SAME_START_MS) return;
  const changes = isGivenUp
    ? { failed: 1 as const, finished_at: tx.now }
    : { starts: job.starts + 1, stepped_at: tx.now };
  await tx.db.updateTable("jobs").set(changes).where("id", "=", job.id).execute();
  if (isGivenUp) tx.changes.failedJobs.push(job.public_id);
}

/** Steps the org's job that has waited longest. One whose start has been noted goes first, to clear or confirm that. */
export async function stepNextJob(tx: Transaction, { orgId }: { orgId: number }): Promise<boolean> {
  const org = (await lockOrgs(tx, [orgId])).get(orgId) as LockedOrg;
  const next = openJobs(tx, orgId).select("id").orderBy("starts", "desc").orderBy("stepped_at").limit(1);
  const job = await tx.db.selectFrom("jobs").selectAll().where("id", "=", next).executeTakeFirst();
  if (!job) return false;
  if (!tx.startedJobs.has(job.id)) return noteStart(tx, job).then(() => true);
  // A step that throws leaves the job unstarted, so it counts as a crash does.
  tx.startedJobs.delete(job.id);
  const { status } = await step(tx, org, job).catch((error) => {
    if (isOutage(error) || error instanceof OrgsNotReady) tx.startedJobs.add(job.id);
    throw error;
  });
  if (status === "running") tx.startedJobs.add(job.id);
  return true;
}

export interface JobRef {
  /** Undefined for an operator who names no org. */
  orgId: number | undefined;
  id: string;
  kinds: Job["kind"][];
  isOperator?: boolean;
}

export async function getJob(tx: Transaction, { orgId, id, kinds, isOperator }: JobRef): Promise<Job> {
  const job = await tx.db.selectFrom("jobs").selectAll().where("public_id", "=", id).executeTakeFirst();
  // A recovery may have moved on from the org that the operator names.
  const isInReach = orgId === undefined || job?.org_id === orgId || (isOperator && job?.kind === "recovery");
  if (!job || !isInReach || !kinds.includes(job.kind)) throw notFound("job");
  return showJob(job);
}

import { type SqlBool, sql } from "kysely";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { reactivate } from "../deliveries/requeue.js";
import { isEventOfDelivery } from "../rows/event-rows.js";
import { QueueChanges } from "../rows/queue-changes.js";
import { readWebhooks } from "../rows/webhook-rows.js";
import type { JobStep } from "./job-step.js";
import { endedWithin, type Period, type Replay, replayStep, retryNowStep } from "./queue-jobs.js";

const COUNTED_WEBHOOKS_PER_READ = 50;
const COUNTED_DELIVERIES_PER_READ = 5000;

/** An outage of the operator's own. */
export interface Outage extends Period {
  /** Undefined for all orgs. */
  orgId: number | undefined;
}

/** Webhooks are dealt with in the order of their ids, and so are a webhook's deliveries. */
export interface RecoveryPlace {
  webhookId: number;
  after: number | undefined;
}

/** The webhooks that an outage may have harmed. One that was paused by hand, or before the outage, stays paused. */
function selectAffected(tx: Transaction, { orgId, since, until }: Outage, fromId: number) {
  const wasPaused = sql<SqlBool>`(
    queues.status = 'paused' and status_reason = 'too_many_failures'
    and status_since >= ${since} and coalesce(failing_since, status_since) < ${until}
  )`;
  return tx.db
    .selectFrom("queues")
    .select([
      "webhook_id",
      "org_id",
      "success_epoch",
      sql<number>`case when ${wasPaused} then 1 else 0 end`.as("paused"),
    ])
    .where("webhook_id", ">=", sql<number>`cast(${fromId} as bigint)`)
    .where(sql<SqlBool>`(${wasPaused} or (exhausted > 0 and queues.status <> 'disabled'))`)
    .$if(orgId !== undefined, (query) =>
      query.where(sql<SqlBool>`webhook_id in (select id from webhooks where org_id = ${orgId})`),
    )
    .orderBy("webhook_id");
}

/** Counts a part of what a recovery would do. `next` says where to go on, unless that was all. */
export async function countRecovery(tx: Transaction, { from, ...outage }: Outage & { from: RecoveryPlace }) {
  const counts = { webhooks: 0, deliveries: 0 };
  const affected = await selectAffected(tx, outage, from.webhookId).limit(COUNTED_WEBHOOKS_PER_READ).execute();
  let rowsLeft = COUNTED_DELIVERIES_PER_READ;
  for (const { webhook_id: webhookId, org_id, success_epoch, paused } of affected) {
    const after = webhookId === from.webhookId ? from.after : undefined;
    if (after === undefined) counts.webhooks += paused;
    const exhausted = await tx.db
      .selectFrom("deliveries")
      .innerJoin("events", (join) => join.on(isEventOfDelivery(org_id)))
      .select(["deliveries.id", "finished_at", "success_epoch", "erased"])
      .where("webhook_id", "=", webhookId)
      .where(sql<SqlBool>`status = ${sql.lit(STATUS.exhausted)}`)
      .where("deliveries.id", ">", after ?? 0)
      .orderBy("deliveries.id")
      .limit(rowsLeft)
      .execute();
    // A resume also sends what was exhausted since the last success, whenever that was.
    counts.deliveries += exhausted.filter(
      (row) => !row.erased && (endedWithin(outage, row) || (paused && row.success_epoch === success_epoch)),
    ).length;
    rowsLeft -= exhausted.length;
    if (rowsLeft === 0) return { ...counts, next: { webhookId, after: exhausted.at(-1)?.id } };
  }
  const last = affected[COUNTED_WEBHOOKS_PER_READ - 1];
  return { ...counts, next: last && { webhookId: last.webhook_id + 1, after: undefined } };
}

export interface RecoveryState extends RecoveryPlace {
  outage: Outage;
  /** Set while the retries of a webhook that was just resumed are being made due. */
  retries: Parameters<typeof retryNowStep>[2] | undefined;
  /** How many deliveries it is expected to queue, and how many it has. */
  total: number;
  queued: number;
}

/** Each step deals with one webhook. The job moves from org to org, so that it holds only one org's lock at a time. */
export const recoveryStep: JobStep<RecoveryState> = async (tx, org, recovery) => {
  const { outage } = recovery;
  const progress = recovery.queued / Math.max(recovery.total, 1);
  if (recovery.retries) {
    if ((await retryNowStep(tx, org, recovery.retries)).done) recovery.retries = undefined;
    return { processed: 0, done: false, progress };
  }
  const next = await selectAffected(tx, outage, recovery.webhookId).limit(1).executeTakeFirst();
  if (!next) return { processed: 0, done: true };
  const webhookId = next.webhook_id;
  if (webhookId !== recovery.webhookId) Object.assign(recovery, { webhookId, after: undefined });
  if (next.org_id !== org.id) return { processed: 0, done: false, progress, nextOrgId: next.org_id };

  let processed = 0;
  const webhook = next.paused && recovery.after === undefined && (await readWebhooks(tx, [webhookId])).get(webhookId);
  if (webhook) {
    const queueChanges = new QueueChanges(tx);
    const { backlog } = webhook.queue;
    await reactivate(tx, queueChanges, { org, ...webhook }, false);
    await queueChanges.save();
    recovery.retries = { webhookId, after: 0 };
    processed += webhook.queue.backlog - backlog;
  }
  const replay: Replay = {
    ...{ webhookId, status: "exhausted", since: 0, until: org.clock + 1, endedWithin: outage },
    ...{ after: recovery.after ?? 0, startedAt: undefined },
  };
  const replayed = await replayStep(tx, org, replay);
  processed += replayed.processed;
  recovery.queued += processed;
  Object.assign(recovery, replayed.done ? { webhookId: webhookId + 1, after: undefined } : { after: replay.after });
  return { processed, done: false, progress };
};

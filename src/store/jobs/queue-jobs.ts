import { type SqlBool, sql } from "kysely";
import { reserveDeliveryIds, saveOrgCounters } from "../core/org-lock.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { requeue } from "../deliveries/requeue.js";
import { IS_WAITING, segmentsOf } from "../rows/placement.js";
import { QueueChanges, readQueues } from "../rows/queue-changes.js";
import { readWebhooks } from "../rows/webhook-rows.js";
import { type JobStep, ROWS_PER_STEP } from "./job-step.js";

export interface Replay {
  webhookId: number;
  since: number;
  until: number;
  status: "exhausted" | "skipped" | "succeeded" | "all";
  /** The last delivery id looked at. */
  after: number | undefined;
  /** The time of the first event looked at. */
  startedAt: number | undefined;
}

/** The highest delivery id before `since`. A webhook's ids rise with its events' times, so halving finds it. */
async function lastIdBefore(tx: Transaction, webhookId: number, since: number, highest: number): Promise<number> {
  const deliveries = tx.db
    .selectFrom("deliveries")
    .select(["id", "event_at"])
    .where("webhook_id", "=", webhookId)
    .orderBy("id")
    .limit(1);
  let [low, high] = [0, highest];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const next = await deliveries.where("id", ">=", middle).executeTakeFirst();
    if (next && next.event_at < since) low = next.id;
    else high = middle - 1;
  }
  return low;
}

export const replayStep: JobStep<Replay> = async (tx, org, replay) => {
  const webhook = (await readWebhooks(tx, [replay.webhookId])).get(replay.webhookId);
  if (!webhook) return { processed: 0, done: true };
  const { queue } = webhook;
  replay.after ??= await lastIdBefore(tx, queue.webhook_id, replay.since, queue.tail);

  let next = tx.db
    .selectFrom("deliveries")
    .selectAll()
    .where("webhook_id", "=", queue.webhook_id)
    .where("id", ">", replay.after);
  // Only the rare statuses have an index. For the others the step reads on, so that it stays bounded.
  if (replay.status === "exhausted" || replay.status === "skipped")
    next = next.where(sql<SqlBool>`status = ${sql.lit(STATUS[replay.status])}`);
  const rows = await next.orderBy("id").limit(ROWS_PER_STEP).execute();
  const wanted = rows.filter(
    (row) =>
      row.event_at < replay.until &&
      (replay.status === "all" ? row.status >= STATUS.succeeded : row.status === STATUS[replay.status]),
  );

  await reserveDeliveryIds(tx, org, wanted.length);
  const queueChanges = new QueueChanges(tx);
  const queued = await requeue(tx, queueChanges, webhook, wanted, () => {
    queue.tail = org.next_delivery_id++;
    return queue.tail;
  });
  await queueChanges.save();
  await tx.write([saveOrgCounters([org])]);
  if (queued.length > 0) tx.changes.woken.push(queue.webhook_id);

  const last = rows[ROWS_PER_STEP - 1];
  if (!last || last.event_at >= replay.until) return { processed: queued.length, done: true };
  replay.after = last.id;
  replay.startedAt ??= rows[0]?.event_at ?? replay.since;
  return {
    processed: queued.length,
    done: false,
    progress: (last.event_at - replay.startedAt) / (replay.until - replay.startedAt),
  };
};

export interface SkipBacklog {
  webhookId: number;
  /** The last position to skip. */
  through: number;
  total: number;
  skipped: number;
}

/** The lane sends nothing until this is done: the queue's first segment says `skip`. */
export const skipBacklogStep: JobStep<SkipBacklog> = async (tx, _org, skip) => {
  const queue = (await readQueues(tx, [skip.webhookId])).get(skip.webhookId);
  if (!queue) return { processed: 0, done: true };
  const waiting = tx.db.selectFrom("deliveries").selectAll().where("webhook_id", "=", skip.webhookId).where(IS_WAITING);
  const rows = await waiting.where("position", "<=", skip.through).orderBy("position").limit(ROWS_PER_STEP).execute();
  const queueChanges = new QueueChanges(tx);
  for (const row of rows) queueChanges.finish(queue, row, STATUS.skipped);
  const done = rows.length < ROWS_PER_STEP;
  if (done) {
    const left = segmentsOf(queue).filter((segment) => segment.through > skip.through);
    queue.segments = left.length > 0 ? JSON.stringify(left) : null;
  }
  queueChanges.invalidate(queue);
  await queueChanges.save();
  skip.skipped += rows.length;
  return { processed: rows.length, done, progress: skip.skipped / Math.max(skip.total, 1) };
};

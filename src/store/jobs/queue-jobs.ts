import { type SqlBool, sql } from "kysely";
import { BYTES_PER_STEP, ROWS_PER_STEP } from "../core/operation.js";
import { reserveDeliveryIds, saveOrgCounters } from "../core/org-lock.js";
import { takeFitting } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { requeue } from "../deliveries/requeue.js";
import { deliveryKeyIsIn, LOG_BYTES, readLeadingDeliveries } from "../rows/delivery-rows.js";
import { firstDeliveryIdFrom } from "../rows/event-rows.js";
import { IS_WAITING, segmentsOf } from "../rows/placement.js";
import { QueueChanges, readQueues } from "../rows/queue-changes.js";
import { listRunIds } from "../rows/runs.js";
import { readWebhooks } from "../rows/webhook-rows.js";
import type { JobStep } from "./job-step.js";

/** In milliseconds. `until` is exclusive. */
export interface Period {
  since: number;
  until: number;
}

export const endedWithin = ({ since, until }: Period, { finished_at }: { finished_at: number | null }) =>
  finished_at !== null && finished_at >= since && finished_at < until;

export interface Replay {
  webhookId: number;
  since: number;
  until: number;
  status: "exhausted" | "skipped" | "succeeded" | "all";
  /** Takes only those whose last attempt ended in this period. */
  endedWithin?: Period;
  /** The last delivery id looked at. */
  after: number | undefined;
  /** The time of the first event looked at. */
  startedAt: number | undefined;
}

/** The next ids that a replay could want, lowest first. */
async function nextIds(tx: Transaction, { webhookId, status }: Replay, after: number): Promise<number[]> {
  const isRare = status === "exhausted" || status === "skipped";
  const rows = await tx.db
    .selectFrom("deliveries")
    .select("id")
    .where("webhook_id", "=", webhookId)
    .where("id", ">", after)
    // Only the rare statuses have an index. For the others the step reads on, so that it stays bounded.
    .where(isRare ? sql<SqlBool>`status = ${sql.lit(STATUS[status])}` : sql<SqlBool>`true`)
    .orderBy("id")
    .limit(ROWS_PER_STEP)
    .execute();
  const inRuns = isRare ? [] : await listRunIds(tx, webhookId, after, "asc", ROWS_PER_STEP);
  return [...rows.map(({ id }) => id), ...inRuns].sort((a, b) => a - b).slice(0, ROWS_PER_STEP);
}

function readStepOf(tx: Transaction, webhookId: number, ids: number[]) {
  return readLeadingDeliveries(
    tx,
    ids.map((id) => [webhookId, id]),
    BYTES_PER_STEP,
  );
}

export const replayStep: JobStep<Replay> = async (tx, org, replay) => {
  const webhook = (await readWebhooks(tx, [replay.webhookId])).get(replay.webhookId);
  if (!webhook) return { processed: 0, done: true };
  const { queue } = webhook;
  replay.after ??= (await firstDeliveryIdFrom(tx, org.id, replay.since)) - 1;

  const ids = await nextIds(tx, replay, replay.after);
  const { deliveries: rows } = await readStepOf(tx, queue.webhook_id, ids);
  const wanted = rows.filter(
    (row) =>
      row.event_at >= replay.since &&
      row.event_at < replay.until &&
      (!replay.endedWithin || endedWithin(replay.endedWithin, row)) &&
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

  const last = rows.at(-1);
  const isAtEnd = rows.length === ids.length && ids.length < ROWS_PER_STEP;
  const isPastUntil = last && last.event_at >= replay.until && last.id >= (queue.last_backfilled_id ?? 0);
  if (!last || isAtEnd || isPastUntil) return { processed: queued.length, done: true };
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
  const waiting = tx.db
    .selectFrom("deliveries")
    .select("id")
    .where("webhook_id", "=", skip.webhookId)
    .where(IS_WAITING);
  const next = await waiting.where("position", "<=", skip.through).orderBy("position").limit(ROWS_PER_STEP).execute();
  const { deliveries: rows } = await readStepOf(
    tx,
    skip.webhookId,
    next.map(({ id }) => id),
  );
  const queueChanges = new QueueChanges(tx);
  for (const row of rows) queueChanges.finish(queue, row, STATUS.skipped);
  const done = rows.length === next.length && next.length < ROWS_PER_STEP;
  if (done) {
    const left = segmentsOf(queue).filter((segment) => segment.through > skip.through);
    queue.segments = left.length > 0 ? JSON.stringify(left) : null;
  }
  queueChanges.invalidate(queue);
  await queueChanges.save();
  skip.skipped += rows.length;
  return { processed: rows.length, done, progress: skip.skipped / Math.max(skip.total, 1) };
};

/** Makes a webhook's retries due now, as after a resume. `after` is the last delivery id dealt with. */
export const retryNowStep: JobStep<{ webhookId: number; after: number }> = async (tx, _org, state) => {
  const { webhookId } = state;
  const retrying = await tx.db
    .selectFrom("deliveries")
    .select(["id", LOG_BYTES])
    .where("webhook_id", "=", webhookId)
    .where(sql<SqlBool>`status = ${sql.lit(STATUS.retrying)}`)
    .where("id", ">", state.after)
    .orderBy("id")
    .limit(ROWS_PER_STEP)
    .execute();
  const taken = takeFitting(retrying, BYTES_PER_STEP, (row) => row.log_bytes);
  await tx.db
    .updateTable("deliveries")
    .set({ next_attempt_at: tx.now })
    .where(
      deliveryKeyIsIn(
        tx,
        taken.map(({ id }) => [webhookId, id]),
      ),
    )
    .where(sql<SqlBool>`next_attempt_at + 0 > ${tx.now}`)
    .execute();
  if (taken.length > 0) tx.changes.changed.push(webhookId);
  state.after = taken.at(-1)?.id ?? state.after;
  return { processed: taken.length, done: taken.length === retrying.length && retrying.length < ROWS_PER_STEP };
};

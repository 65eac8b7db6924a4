import { type Bulk, bulkInsert, bulkUpdate } from "../core/bulk.js";
import { lockOrgs } from "../core/org-lock.js";
import { countFitting, takeFitting } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { deleteEvents, deleteKeptRows } from "../jobs/deletion.js";
import { ROWS_PER_STEP } from "../jobs/job-step.js";
import { cancelRedeliveries, deleteDeliveries, deliveryKeyIsIn } from "../rows/delivery-rows.js";
import { deliveryKeysOf, type EventHeader, HEADER_COLUMNS, readHeaders } from "../rows/event-rows.js";
import { type Queue, QueueChanges, readQueues } from "../rows/queue-changes.js";
import { deleteRuns, findRuns, type Run, unpackRun } from "../rows/runs.js";

/** A step's cost, counted in deliveries: an event weighs as much as a few, and more by the page. */
const STEP_WEIGHT = 4 * ROWS_PER_STEP;
const weigh = (event: EventHeader) => 3 + event.size / 4096 + deliveryKeysOf(event).length;

/** Events are swept this much late, so that their deliveries, which finish just after them, can go in the same step. */
const GRACE_MS = 1000;

const keepEvents = bulkInsert(
  "kept_events",
  ["org_id", "created_at", "kept_from"],
  "on conflict (org_id, created_at) do update set kept_from = excluded.kept_from",
);
const saveExpiry = bulkUpdate("orgs", ["id"], ["expired_through"]);

/** Things from this time or before have passed the retention time. */
export function cutoff(tx: Transaction): number {
  return tx.now - tx.config.retentionMs;
}

export function eventCutoff(tx: Transaction): number {
  return Math.max(0, cutoff(tx) - GRACE_MS) * 1000;
}

/** When a delivery's retention time began. For one that is still awaited, it cannot begin before now. */
function keptFrom(
  tx: Transaction,
  delivery: Pick<Row<"deliveries">, "finished_at" | "success_epoch">,
  queue: Queue | undefined,
): number {
  if (!queue) return 0;
  // What a resume would send again is as much a part of the backlog as what waits.
  const awaitsResume = queue.status !== "active" && delivery.success_epoch === queue.success_epoch;
  if (delivery.finished_at !== null && !awaitsResume) return delivery.finished_at;
  return queue.status === "disabled" ? Math.max(queue.status_since, delivery.finished_at ?? 0) : tx.now;
}

/**
 * Deletes what has expired of these events' deliveries, and then the events that none needs. Publishers wait while
 * it holds their orgs, so it spends few round trips: `also` gives more to write, knowing which events go.
 */
async function expire(tx: Transaction, events: EventHeader[], also: (unneeded: EventHeader[]) => Bulk): Promise<void> {
  tx.leaveFreedPages?.();
  const keys = events.flatMap(deliveryKeysOf);
  // They run in this order, and share a round trip.
  const [, queues, deliveries] = await Promise.all([
    lockOrgs(
      tx,
      events.map((event) => event.org_id),
    ),
    readQueues(
      tx,
      keys.map(([webhookId]) => webhookId),
    ),
    tx.db
      .selectFrom("deliveries")
      .select(["webhook_id", "id", "status", "queue_key", "finished_at", "success_epoch"])
      .where(deliveryKeyIsIn(tx, keys))
      .execute(),
  ]);
  const queueChanges = new QueueChanges(tx);
  const expired: typeof deliveries = [];
  const keptById = new Map<number, number>();
  for (const delivery of deliveries) {
    const queue = queues.get(delivery.webhook_id);
    const from = keptFrom(tx, delivery, queue);
    if (from > cutoff(tx)) keptById.set(delivery.id, from);
    else {
      expired.push(delivery);
      if (queue) queueChanges.drop(queue, delivery);
    }
  }

  const inRows = new Set(deliveries.map((delivery) => delivery.id));
  const expiredRuns: Run[] = [];
  for (const run of await findRuns(
    tx,
    keys.filter(([, id]) => !inRows.has(id)),
  )) {
    if (run.finished_at <= cutoff(tx) || !queues.has(run.webhook_id)) expiredRuns.push(run);
    else for (const { id } of unpackRun(run)) keptById.set(id, run.finished_at);
  }

  const unneeded: EventHeader[] = [];
  const kept: Row<"kept_events">[] = [];
  for (const event of events) {
    const times = deliveryKeysOf(event).flatMap(([, id]) => keptById.get(id) ?? []);
    if (times.length === 0) unneeded.push(event);
    else kept.push({ org_id: event.org_id, created_at: event.created_at, kept_from: Math.min(...times) });
  }
  await cancelRedeliveries(
    tx,
    expired.map((each) => [each.webhook_id, each.id]),
  );
  await tx.write([
    deleteDeliveries(expired),
    deleteRuns(expiredRuns),
    keepEvents(kept),
    ...deleteEvents(unneeded),
    also(unneeded),
  ]);
  await queueChanges.save();
}

/** Takes one step's worth of the oldest events out of the feed. The feed's floor must have been raised past them. */
export async function sweepFeed(tx: Transaction): Promise<boolean> {
  if (!(await tx.takeTurn("retention"))) return false;
  const meta = await tx.db.selectFrom("meta").select(["feed_floor", "swept_through"]).executeTakeFirstOrThrow();
  const unswept = tx.db
    .selectFrom("events")
    .select(HEADER_COLUMNS)
    .where("created_at", ">", meta.swept_through)
    .orderBy("created_at");
  const oldest = await unswept
    .where("created_at", "<=", Math.min(meta.feed_floor, eventCutoff(tx)))
    .limit(ROWS_PER_STEP)
    .execute();
  const last = oldest[countFitting(oldest, STEP_WEIGHT, weigh) - 1];
  if (!last) return false;
  // Events of several orgs may share a time, and the step must not end between them.
  const events = [
    ...oldest.filter((event) => event.created_at < last.created_at),
    ...(await unswept.where("created_at", "=", last.created_at).execute()),
  ];

  const latestOfOrg = new Map(events.map((event) => [event.org_id, event.created_at]));
  await expire(tx, events, () =>
    saveExpiry([...latestOfOrg].map(([id, expired_through]) => ({ id, expired_through }))),
  );
  await tx.db.updateTable("meta").set({ swept_through: last.created_at }).execute();
  return events.length < oldest.length || oldest.length === ROWS_PER_STEP;
}

/** Looks again at events that left the feed while a delivery still needed them. */
export async function sweepKeptEvents(tx: Transaction): Promise<boolean> {
  if (!(await tx.takeTurn("retention"))) return false;
  const due = await tx.db
    .selectFrom("kept_events")
    .selectAll()
    .where("kept_from", "<=", cutoff(tx))
    .orderBy("kept_from")
    .limit(ROWS_PER_STEP)
    .execute();
  const events = await readHeaders(tx, due);
  const taken = takeFitting(events, STEP_WEIGHT, weigh);
  await expire(tx, taken, deleteKeptRows);
  return taken.length < events.length || events.length === ROWS_PER_STEP;
}

import { bulkInsert, bulkUpdate } from "../core/bulk.js";
import { ROWS_PER_STEP, STEP_WEIGHT } from "../core/operation.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import { takeFitting } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { addWeight, isIn, type Transaction } from "../core/transaction.js";
import { deleteEvents, deleteKeptRows } from "../jobs/deletion.js";
import { cancelRedeliveries, deleteDeliveries, deliveryKeyIsIn, LOG_BYTES } from "../rows/delivery-rows.js";
import { deliveryKeysOf, type EventHeader, HEADER_COLUMNS, readHeaders } from "../rows/event-rows.js";
import { type Queue, QueueChanges, readQueues } from "../rows/queue-changes.js";
import { deleteRuns, findRuns, type Run, unpackRun } from "../rows/runs.js";

const PAGE_BYTES = 4096;

/** An event weighs as much as a few deliveries, and more by the page. */
const weigh = (event: EventHeader) => 3 + event.size / PAGE_BYTES + deliveryKeysOf(event).length;

/** Events are swept this much late, so that their deliveries, which finish just after them, can go in the same step. */
const GRACE_MS = 1000;

const keepEvents = bulkInsert(
  "kept_events",
  ["org_id", "created_at", "kept_from"],
  "on conflict (org_id, created_at) do update set kept_from = excluded.kept_from",
);
const markOrgs = bulkInsert("due_sweeps", ["org_id", "through"], "on conflict do nothing");
const saveExpiry = bulkUpdate("orgs", ["id"], ["expired_through"]);

/** Things from this time or before have passed the retention time. */
export function cutoff(tx: Transaction): number {
  return tx.now - tx.config.retentionMs;
}

/** In microseconds, and on a whole second, so that a steady stream of events is swept in a few large steps. */
export function eventCutoff(tx: Transaction): number {
  return Math.floor(Math.max(0, cutoff(tx) - GRACE_MS) / 1000) * 1_000_000;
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

/** Deletes what has expired of these events' deliveries, and then the events that none needs. It gives those. */
async function expire(tx: Transaction, events: EventHeader[]): Promise<EventHeader[]> {
  tx.leaveFreedPages?.();
  for (const event of events) addWeight(tx, event.org_id, weigh(event));
  const keys = events.flatMap(deliveryKeysOf);
  const queues = await readQueues(
    tx,
    keys.map(([webhookId]) => webhookId),
  );
  const deliveries = await tx.db
    .selectFrom("deliveries")
    .select(["webhook_id", "id", "status", "queue_key", "finished_at", "success_epoch", LOG_BYTES])
    .where(deliveryKeyIsIn(tx, keys))
    .execute();
  const queueChanges = new QueueChanges(tx);
  const expired: typeof deliveries = [];
  const keptById = new Map<number, number>();
  // Logs past a step's worth are left for the sweep of kept events. Small ones go first, so no org's crowd out another's.
  let room = STEP_WEIGHT * PAGE_BYTES;
  for (const delivery of deliveries.sort((a, b) => a.log_bytes - b.log_bytes)) {
    const queue = queues.get(delivery.webhook_id);
    const from = keptFrom(tx, delivery, queue);
    if (from > cutoff(tx) || delivery.log_bytes > room) keptById.set(delivery.id, from);
    else {
      expired.push(delivery);
      room -= delivery.log_bytes;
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
  await tx.write([deleteDeliveries(expired), deleteRuns(expiredRuns), keepEvents(kept), ...deleteEvents(unneeded)]);
  await queueChanges.save();
  // Whatever is kept only for want of room is due at once.
  tx.changes.hasTasks ||= kept.some(({ kept_from }) => kept_from <= cutoff(tx));
  return unneeded;
}

/** Notes which orgs have events past the retention time. The feed's floor must have been raised past those. */
export async function markExpiredEvents(tx: Transaction): Promise<boolean> {
  if (!(await tx.takeTurn("retention"))) return false;
  const meta = await tx.db.selectFrom("meta").select(["feed_floor", "swept_through"]).executeTakeFirstOrThrow();
  const unswept = tx.db
    .selectFrom("events")
    .select(["org_id", "created_at"])
    .where("created_at", ">", meta.swept_through)
    .orderBy("created_at");
  const expired = unswept.where("created_at", "<=", Math.min(meta.feed_floor, eventCutoff(tx)));
  const oldest = await expired.limit(STEP_WEIGHT).execute();
  const through = oldest.at(-1)?.created_at;
  if (through === undefined) return false;
  // Events of several orgs may share a time, and the step must not end between them.
  const last = await unswept.where("created_at", "=", through).execute();
  const orgIds = new Set([...oldest, ...last].map((event) => event.org_id));
  await tx.write([markOrgs([...orgIds].map((org_id) => ({ org_id, through })))]);
  await tx.db.updateTable("meta").set({ swept_through: through }).execute();
  tx.changes.hasTasks = true;
  return oldest.length === STEP_WEIGHT;
}

/** Sweeps a share of a step for each org, and says for each whether it has more. `find` gives its next events. */
async function sweepOrgs(
  tx: Transaction,
  calls: { orgId: number }[],
  find: (org: LockedOrg, limit: number) => Promise<EventHeader[]>,
) {
  const orgs = await lockOrgs(
    tx,
    calls.map(({ orgId }) => orgId),
  );
  const limit = Math.ceil(ROWS_PER_STEP / orgs.size);
  const found = await Promise.all([...orgs.values()].map((org) => find(org, limit)));
  const shares = found.flatMap((own) => takeFitting(own, STEP_WEIGHT / orgs.size, weigh));
  const events = new Set(takeFitting(shares, STEP_WEIGHT, weigh));
  const unfinished = found.filter((own) => own.length === limit || own.some((event) => !events.has(event)));
  const hasMore = calls.map(({ orgId }) => unfinished.some((own) => own[0]?.org_id === orgId));
  return { events: [...events], deleted: await expire(tx, [...events]), hasMore };
}

/** Takes the oldest events of marked orgs out of the feed. */
export async function sweepFeed(tx: Transaction, calls: { orgId: number }[]): Promise<boolean[]> {
  const { swept_through } = await tx.db.selectFrom("meta").select("swept_through").executeTakeFirstOrThrow();
  const { events, hasMore } = await sweepOrgs(tx, calls, (org, limit) =>
    tx.db
      .selectFrom("events")
      .select(HEADER_COLUMNS)
      .where("org_id", "=", org.id)
      .where("created_at", ">", org.expired_through)
      .where("created_at", "<=", swept_through)
      .orderBy("created_at")
      .limit(limit)
      .execute(),
  );
  const latestOfOrg = new Map(events.map((event) => [event.org_id, event.created_at]));
  await tx.write([saveExpiry([...latestOfOrg].map(([id, expired_through]) => ({ id, expired_through })))]);
  const finished = calls.filter((_, at) => !hasMore[at]).map(({ orgId }) => orgId);
  await tx.db
    .deleteFrom("due_sweeps")
    .where(isIn(tx, "org_id", finished))
    .where("through", "<=", swept_through)
    .execute();
  return hasMore;
}

/** Looks again at events that left the feed while a delivery still needed them. */
export async function sweepKeptEvents(tx: Transaction, calls: { orgId: number }[]): Promise<boolean[]> {
  const due = tx.db.selectFrom("kept_events").selectAll().where("kept_from", "<=", cutoff(tx)).orderBy("kept_from");
  const { deleted, hasMore } = await sweepOrgs(tx, calls, async (org, limit) =>
    readHeaders(tx, await due.where("org_id", "=", org.id).limit(limit).execute()),
  );
  await tx.write([deleteKeptRows(deleted)]);
  return hasMore;
}

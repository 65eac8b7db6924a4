import { bulkUpdate } from "../core/bulk.js";
import { quotingScope } from "../core/idempotency.js";
import { countFitting } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { readCandidates } from "../events/feed-index.js";
import { withoutResponses } from "../rows/attempt-log.js";
import { deliveryKeysOf, type EventHeader, findEvents } from "../rows/event-rows.js";
import { objectIdKey } from "../rows/index-keys.js";
import { isWaiting, QueueChanges, readDeliveries, readQueues } from "../rows/queue-changes.js";
import { cancelRedeliveries } from "./deletion.js";
import { type JobStep, ROWS_PER_STEP } from "./job-step.js";

const EVENTS_PER_STEP = 100;
const ERASED = { data: "null", size: "null".length, erased: 1 } as const;

const blankEvents = bulkUpdate("events", ["org_id", "created_at"], ["data", "size", "erased"]);
const saveLogs = bulkUpdate("deliveries", ["webhook_id", "id"], ["log"]);

export interface Erasure {
  eventIds: string[] | undefined;
  object: { type: string; id: string } | undefined;
  /** The times of the last event looked at, and of the last there was when the erasure was asked for. */
  after: number;
  through: number;
}

async function erase(tx: Transaction, events: EventHeader[]): Promise<void> {
  const keys = events.flatMap(deliveryKeysOf);
  const queues = await readQueues(
    tx,
    keys.map(([webhookId]) => webhookId),
  );
  const queueChanges = new QueueChanges(tx);
  const deliveries = await readDeliveries(tx, keys);
  for (const delivery of deliveries) {
    delivery.log = withoutResponses(delivery.log);
    const queue = queues.get(delivery.webhook_id);
    if (!queue) continue;
    if (isWaiting(delivery)) queueChanges.finish(queue, delivery, STATUS.skipped);
    queueChanges.update(queue, delivery);
    queueChanges.invalidate(queue);
  }
  await cancelRedeliveries(tx, keys);
  // A deleted webhook's deliveries outlive its queue for a while.
  const orphans = deliveries.filter((delivery) => !queues.has(delivery.webhook_id));
  await tx.write([blankEvents(events.map((event) => ({ ...event, ...ERASED }))), saveLogs(orphans)]);
  await queueChanges.save();
}

/** Copies outside the events and their deliveries: refused SQL publishes, and kept answers that quote attempts. */
async function eraseCopies(tx: Transaction, orgId: number, { eventIds, object }: Erasure): Promise<void> {
  const outbox = tx.db.deleteFrom("outbox").where("org_id", "=", orgId).where("rejection", "is not", null);
  if (object) await outbox.where("object_type", "=", object.type).where("object_id", "=", object.id).execute();
  if (eventIds) await outbox.where(isIn(tx, "event_id", eventIds)).execute();
  const scope = quotingScope(orgId, "");
  await tx.db.deleteFrom("idempotency").where("scope", ">", scope).where("scope", "<", `${scope}~`).execute();
}

export const erasureStep: JobStep<Erasure> = async (tx, org, erasure) => {
  const { eventIds, object, after, through } = erasure;
  const stretch = { orgId: org.id, descending: false, from: { org_id: org.id, created_at: after }, through };
  const found = object
    ? await readCandidates(tx, stretch, [[objectIdKey(object.id)]], EVENTS_PER_STEP)
    : await findEvents(tx, org.id, eventIds ?? []);
  const left = found.filter((event) => event.created_at > after).sort((a, b) => a.created_at - b.created_at);
  const taken = left.slice(
    0,
    Math.min(
      EVENTS_PER_STEP,
      countFitting(left, ROWS_PER_STEP, (event) => deliveryKeysOf(event).length),
    ),
  );
  const events = taken.filter(
    (event) => !object || (event.object_type === object.type && event.object_id === object.id),
  );
  await erase(tx, events);

  erasure.after = taken.at(-1)?.created_at ?? after;
  const done = taken.length === left.length && left.length < EVENTS_PER_STEP;
  if (done) await eraseCopies(tx, org.id, erasure);
  return { processed: events.length, done, progress: eventIds ? 1 - left.length / Math.max(found.length, 1) : 0 };
};

import { bulkUpdate } from "../core/bulk.js";
import { quotingScope } from "../core/idempotency.js";
import { BYTES_PER_STEP, ROWS_PER_STEP } from "../core/operation.js";
import { takeFitting } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { eraseBatchResponses } from "../deliveries/batch-responses.js";
import { readCandidates } from "../events/feed-index.js";
import { withoutResponses } from "../rows/attempt-log.js";
import {
  cancelRedeliveries,
  isWaiting,
  keyOfDelivery,
  readLeadingDeliveries,
  type StoredDelivery,
} from "../rows/delivery-rows.js";
import { deliveryKeysOf, findEvents } from "../rows/event-rows.js";
import { objectIdKey } from "../rows/index-keys.js";
import { QueueChanges, readQueues } from "../rows/queue-changes.js";
import type { JobStep } from "./job-step.js";

const EVENTS_PER_STEP = 100;
const ERASED = { data: "null", size: "null".length, erased: 1 } as const;

const blankEvents = bulkUpdate("events", ["org_id", "created_at"], ["data", "size", "erased"]);
const markEvents = bulkUpdate("events", ["org_id", "created_at"], ["erased"]);

export interface Erasure {
  eventIds: string[] | undefined;
  object: { type: string; id: string } | undefined;
  /** The times of the last event looked at, and of the last there was when the erasure was asked for. */
  after: number;
  through: number;
  /** An event whose deliveries are too many for one step, and how many of them are dealt with. */
  begun?: { eventAt: number; deliveriesDone: number } | undefined;
}

/** Blanks the stored responses, which may echo the data, and skips what still waits. */
async function eraseDeliveries(tx: Transaction, deliveries: StoredDelivery[]): Promise<void> {
  const queues = await readQueues(
    tx,
    deliveries.map((delivery) => delivery.webhook_id),
  );
  const queueChanges = new QueueChanges(tx);
  for (const delivery of deliveries) {
    // A deleted webhook's deliveries outlive its queue for a while.
    const queue = queues.get(delivery.webhook_id);
    const log = withoutResponses(delivery.log);
    if (log !== delivery.log) queueChanges.update(queue, Object.assign(delivery, { log }));
    if (queue && isWaiting(delivery)) queueChanges.finish(queue, delivery, STATUS.skipped);
    if (queue) queueChanges.invalidate(queue);
  }
  await cancelRedeliveries(tx, deliveries.map(keyOfDelivery));
  await queueChanges.save();
  await eraseBatchResponses(tx, deliveries);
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
  const isNamed = (event: (typeof left)[number]) =>
    !object || (event.object_type === object.type && event.object_id === object.id);
  const next = takeFitting(left.slice(0, EVENTS_PER_STEP), BYTES_PER_STEP, (event) => event.size);
  const keysOfEvents = next.map((event) => (isNamed(event) ? deliveryKeysOf(event) : []));

  // Retention may have deleted the begun event since the last step.
  let deliveriesDone =
    erasure.begun && erasure.begun.eventAt === next[0]?.created_at ? erasure.begun.deliveriesDone : 0;
  const keys = keysOfEvents.flat().slice(deliveriesDone, deliveriesDone + ROWS_PER_STEP);
  const { count, deliveries } = await readLeadingDeliveries(tx, keys, BYTES_PER_STEP);
  await eraseDeliveries(tx, deliveries);
  deliveriesDone += count;
  let eventsDone = 0;
  for (const { length } of keysOfEvents) {
    if (length > deliveriesDone) break;
    deliveriesDone -= length;
    eventsDone++;
  }

  // An event keeps its data until none of its deliveries waits, or one would go out with none. The mark comes first,
  // and keeps those that are dealt with from being queued again.
  const erased = next.slice(0, eventsDone).filter(isNamed);
  const begun = deliveriesDone > 0 ? next.slice(eventsDone, eventsDone + 1) : [];
  await tx.write([
    blankEvents(erased.map((event) => ({ ...event, ...ERASED }))),
    markEvents(begun.map((event) => ({ ...event, erased: 1 }))),
  ]);
  erasure.after = next[eventsDone - 1]?.created_at ?? after;
  erasure.begun = begun[0] && { eventAt: begun[0].created_at, deliveriesDone };

  const done = eventsDone === left.length && left.length < EVENTS_PER_STEP;
  if (done) {
    await eraseCopies(tx, org.id, erasure);
    tx.dropOldCopies?.();
  }
  return { processed: erased.length, done, progress: eventIds ? 1 - left.length / Math.max(found.length, 1) : 0 };
};

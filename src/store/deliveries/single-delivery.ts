import type { Delivery } from "../../protocol/api/deliveries.js";
import { notFound, Problem } from "../../protocol/problem.js";
import { audit } from "../core/audit.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { isWaiting, readDeliveries } from "../rows/delivery-rows.js";
import { readHeaders } from "../rows/event-rows.js";
import { QueueChanges } from "../rows/queue-changes.js";
import { lockWebhook, type WebhookRef } from "../rows/webhook-rows.js";
import { getDelivery } from "./delivery-log.js";

type DeliveryRef = WebhookRef & { deliveryId: number };

async function lockDelivery(tx: Transaction, ref: DeliveryRef) {
  const webhook = await lockWebhook(tx, ref);
  const [delivery] = await readDeliveries(tx, [[webhook.queue.webhook_id, ref.deliveryId]]);
  if (!delivery) throw notFound("delivery");
  return { ...webhook, delivery, queueChanges: new QueueChanges(tx) };
}

/** Asks for one extra attempt. While that waits or is in flight, asking again changes nothing. */
export async function redeliver(
  tx: Transaction,
  ref: DeliveryRef & { unlessSucceeded?: boolean | undefined },
): Promise<Delivery> {
  const { org, row, queue, delivery, queueChanges } = await lockDelivery(tx, ref);
  if (ref.unlessSucceeded && delivery.status === STATUS.succeeded) return getDelivery(tx, ref);
  if (delivery.status === STATUS.pending) {
    throw new Problem(
      "conflict",
      "This delivery is pending: it will be sent in its turn, and sending it early would break the order.",
    );
  }
  const [event] = await readHeaders(tx, [{ org_id: org.id, created_at: delivery.event_at }]);
  if (event?.erased)
    throw new Problem("conflict", "This delivery's event has been erased, so there is nothing to send.");
  const asked = tx.db.selectFrom("redeliveries").select("id").where("webhook_id", "=", queue.webhook_id);
  if (await asked.where("delivery_id", "=", delivery.id).executeTakeFirst()) return getDelivery(tx, ref);
  await tx.db.insertInto("redeliveries").values({ webhook_id: queue.webhook_id, delivery_id: delivery.id }).execute();
  // A lane reads only rows, so this takes it out of its run.
  queueChanges.update(queue, delivery);
  queueChanges.invalidate(queue);
  await queueChanges.save();
  await audit(tx, org, "delivery.redelivered", row.public_id);
  return getDelivery(tx, ref);
}

export async function skipDelivery(tx: Transaction, ref: DeliveryRef): Promise<Delivery> {
  const { org, row, queue, delivery, queueChanges } = await lockDelivery(tx, ref);
  if (delivery.status === STATUS.succeeded)
    throw new Problem("conflict", "This delivery has succeeded, so there is nothing to skip.");
  // Skipping an exhausted delivery keeps a resume from sending it again.
  if (isWaiting(delivery) || delivery.status === STATUS.exhausted) {
    queueChanges.finish(queue, delivery, STATUS.skipped);
    queueChanges.invalidate(queue);
    await queueChanges.save();
    await audit(tx, org, "delivery.skipped", row.public_id);
  }
  return getDelivery(tx, ref);
}

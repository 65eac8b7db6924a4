import { type SqlBool, sql } from "kysely";
import type { Ordering } from "../../protocol/api/webhook-settings.js";
import { HEALTHY } from "../../rules/retry-policy.js";
import { audit } from "../core/audit.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import type { StoredDelivery } from "../rows/delivery-rows.js";
import { readHeaders } from "../rows/event-rows.js";
import { orderingAt, placeIn } from "../rows/placement.js";
import type { Queue, QueueChanges } from "../rows/queue-changes.js";
import type { LockedWebhook } from "../rows/webhook-rows.js";

/** Puts finished deliveries back in the queue, but for those whose event is erased. Gives the ones that it put back. */
export async function requeue(
  tx: Transaction,
  queueChanges: QueueChanges,
  webhook: { queue: Queue; settings: { ordering: Ordering } },
  deliveries: StoredDelivery[],
  positionOf: (delivery: StoredDelivery) => number,
): Promise<StoredDelivery[]> {
  const { queue, settings } = webhook;
  const events = await readHeaders(
    tx,
    deliveries.map(({ event_at }) => ({ org_id: queue.org_id, created_at: event_at })),
  );
  const eventAt = new Map(events.map((event) => [event.created_at, event]));
  return deliveries.filter((delivery) => {
    const event = eventAt.get(delivery.event_at);
    if (!event || event.erased) return false;
    const position = positionOf(delivery);
    const ordering = orderingAt(queue, position, settings.ordering);
    queueChanges.requeue(queue, delivery, { position, ...placeIn(ordering, event.object_type, event.object_id) });
    return true;
  });
}

/** Makes a webhook active and healthy, with what its outage exhausted back in line unless its backlog is skipped. */
export async function reactivate(
  tx: Transaction,
  queueChanges: QueueChanges,
  webhook: LockedWebhook,
  skipBacklog: boolean,
): Promise<void> {
  const { org, row, queue } = webhook;
  Object.assign(queue, HEALTHY, { status: "active", status_reason: null, status_since: tx.now });
  if (skipBacklog) {
    queue.success_epoch++;
    queue.segments = JSON.stringify([{ handling: "skip", through: queue.tail }]);
  } else await requeueOutage(tx, queueChanges, webhook);
  queueChanges.invalidate(queue);
  await audit(tx, org, "webhook.resumed", row.public_id, skipBacklog ? ["skip_backlog"] : []);
}

/** Puts what was exhausted since the last success back in its old place. The retry policy keeps that to ten or so. */
async function requeueOutage(
  tx: Transaction,
  queueChanges: QueueChanges,
  webhook: Parameters<typeof requeue>[2],
): Promise<void> {
  const { queue } = webhook;
  const exhausted = await tx.db
    .selectFrom("deliveries")
    .selectAll()
    .where("webhook_id", "=", queue.webhook_id)
    .where(sql<SqlBool>`status = ${sql.lit(STATUS.exhausted)}`)
    .where("success_epoch", "=", queue.success_epoch)
    .execute();
  for (const { queue_key: key } of await requeue(
    tx,
    queueChanges,
    webhook,
    exhausted,
    (delivery) => delivery.position,
  )) {
    if (key === null) continue;
    // The object's present head now has an earlier delivery to wait for.
    const head = tx.db
      .selectFrom("deliveries")
      .select("id")
      .where("webhook_id", "=", queue.webhook_id)
      .where("queue_key", "=", key)
      .orderBy("position")
      .limit(1);
    await tx.db
      .updateTable("deliveries")
      .set({ next_attempt_at: null })
      .where("webhook_id", "=", queue.webhook_id)
      .where("id", "=", head)
      .execute();
  }
}

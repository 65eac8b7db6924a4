import { sql } from "kysely";
import type { QueueState } from "../../protocol/api/deliveries.js";
import { secondsToDrain } from "../../rules/pace.js";
import type { Transaction } from "../core/transaction.js";
import { attentionAt, ofOldestRetry } from "../rows/attention.js";
import { firstWaiting, segmentAt } from "../rows/placement.js";
import { requireWebhook, type WebhookRef } from "../rows/webhook-rows.js";
import { showDelivery } from "./delivery-log.js";

/** Says what holds a webhook's queue, as far as the store knows: it does not see attempts in flight. */
export async function getQueue(tx: Transaction, ref: WebhookRef): Promise<QueueState> {
  const { queue, settings } = await requireWebhook(tx, ref);
  const { attention, retrying } = await tx.db
    .selectFrom("queues")
    .select([attentionAt(tx.now).as("attention"), ofOldestRetry(sql<number>`deliveries.id`).as("retrying")])
    .where("webhook_id", "=", queue.webhook_id)
    .executeTakeFirstOrThrow();
  const first = await firstWaiting(tx, queue.webhook_id);
  const earlier = first && segmentAt(queue, first.position)?.handling;
  const ordering = earlier === undefined || earlier === "skip" ? settings.ordering : earlier;
  // In the parallel orderings the front of the queue may be moving well while a later delivery is stuck.
  const head = await showDelivery(tx, queue, (ordering !== "strict" && retrying) || first?.id);
  const failed = head?.status === "retrying" ? head : await showDelivery(tx, queue, queue.last_failed_id);

  function findCause(): QueueState["cause"] {
    if (queue.status !== "active") return queue.status;
    if (!head) return null;
    if (earlier === "skip") return "skipping";
    if (head.status === "retrying" || queue.probe_at !== null) return "retry";
    if (ordering !== settings.ordering) return "earlier_ordering";
    return settings.rate_limit === null ? null : "rate_limit";
  }

  const cause = findCause();
  const isMoving = queue.status === "active" && cause !== "retry" && cause !== "skipping";
  return {
    attention,
    cause,
    ordering,
    backlog: queue.backlog,
    backlog_seconds: isMoving ? secondsToDrain(queue, queue.backlog) : null,
    exhausted: queue.exhausted,
    head: head ?? null,
    last_failure: failed?.attempts.findLast((attempt) => !attempt.ok) ?? null,
  };
}

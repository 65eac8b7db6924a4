import { type SqlBool, sql } from "kysely";
import type { StatusReason, Webhook } from "../../protocol/api/webhooks.js";
import { audit } from "../core/audit.js";
import type { Transaction } from "../core/transaction.js";
import { reactivate } from "../deliveries/requeue.js";
import { publishNotices } from "../events/notices.js";
import { startJob } from "../jobs/jobs.js";
import { QueueChanges } from "../rows/queue-changes.js";
import {
  describeForNotice,
  type LockedWebhook,
  lockWebhook,
  selectWebhooks,
  showWebhookById,
  type WebhookRef,
} from "../rows/webhook-rows.js";

export async function stop(
  tx: Transaction,
  queueChanges: QueueChanges,
  { org, row, queue }: LockedWebhook,
  status: "paused" | "disabled",
  reason: StatusReason,
): Promise<void> {
  // Pausing a disabled webhook would start to queue for it again.
  if (queue.status === status || queue.status === "disabled") return;
  Object.assign(queue, { status, status_reason: reason, status_since: tx.now });
  queueChanges.invalidate(queue);
  await audit(tx, org, `webhook.${status}`, row.public_id);
}

export async function makeRetriesDue(tx: Transaction, { org, queue }: LockedWebhook): Promise<void> {
  queue.probe_at &&= tx.now;
  if (queue.backlog > 0) await startJob(tx, org, "retry_now", { webhookId: queue.webhook_id, after: 0 });
}

export async function resume(
  tx: Transaction,
  queueChanges: QueueChanges,
  webhook: LockedWebhook,
  skipBacklog: boolean,
): Promise<void> {
  await reactivate(tx, queueChanges, webhook, skipBacklog);
  if (!skipBacklog) await makeRetriesDue(tx, webhook);
}

export async function pauseWebhook(tx: Transaction, ref: WebhookRef): Promise<Webhook> {
  const webhook = await lockWebhook(tx, ref);
  const queueChanges = new QueueChanges(tx);
  await stop(tx, queueChanges, webhook, "paused", "manual");
  await queueChanges.save();
  return showWebhookById(tx, webhook.row.id);
}

export async function resumeWebhook(tx: Transaction, request: WebhookRef & { skipBacklog: boolean }): Promise<Webhook> {
  const webhook = await lockWebhook(tx, request);
  const { webhook_id: webhookId, tail: through, backlog: total } = webhook.queue;
  const queueChanges = new QueueChanges(tx);
  await resume(tx, queueChanges, webhook, request.skipBacklog);
  await queueChanges.save();
  if (request.skipBacklog) await startJob(tx, webhook.org, "skip_backlog", { webhookId, through, total, skipped: 0 });
  return showWebhookById(tx, webhookId);
}

export function pausedTooLong(tx: Transaction) {
  const longest = tx.config.maxBacklogAgeMs;
  return sql<SqlBool>`queues.status = 'paused' and queues.status_since <= ${longest === undefined ? -1 : tx.now - longest}`;
}

/** Disables one webhook that has been paused for longer than the setting allows. */
export async function disableStaleWebhook(tx: Transaction): Promise<boolean> {
  const stale = await selectWebhooks(tx).where(pausedTooLong(tx)).limit(1).executeTakeFirst();
  if (!stale) return false;
  const webhook = await lockWebhook(tx, { orgId: stale.org_id, id: stale.public_id });
  const { org, queue } = webhook;
  if (queue.version !== stale.version) return true;
  const queueChanges = new QueueChanges(tx);
  await stop(tx, queueChanges, webhook, "disabled", "backlog_too_old");
  await queueChanges.save();
  const data = { webhook: describeForNotice(webhook, queue), delivery: null, last_answer: null };
  await publishNotices(tx, new Map([[org.id, org]]), [
    { orgId: org.id, webhookId: stale.id, type: "webhook.disabled", data },
  ]);
  return true;
}

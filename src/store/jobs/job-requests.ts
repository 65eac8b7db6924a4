import type { Job } from "../../protocol/api/common.js";
import { audit } from "../core/audit.js";
import { lockOrg } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";
import { lockWebhook, type WebhookRef } from "../rows/webhook-rows.js";
import { type JobState, startJob } from "./jobs.js";

export async function startReplay(
  tx: Transaction,
  request: WebhookRef & Pick<JobState<"replay">, "since" | "until" | "status">,
): Promise<Job> {
  const { org, row, queue } = await lockWebhook(tx, request);
  const { since, status } = request;
  // Events that come later are not part of it, however long it runs.
  const until = Math.min(request.until, org.clock + 1);
  await audit(tx, org, "webhook.replayed", row.public_id);
  return startJob(tx, org, "replay", {
    webhookId: queue.webhook_id,
    since,
    until,
    status,
    after: undefined,
    startedAt: undefined,
  });
}

export async function startErasure(
  tx: Transaction,
  { orgId, ...subject }: { orgId: number } & Pick<JobState<"erasure">, "eventIds" | "object">,
): Promise<Job> {
  const org = await lockOrg(tx, orgId);
  const job = await startJob(tx, org, "erasure", { ...subject, after: 0, through: org.clock });
  await audit(tx, org, "erasure.created", job.id);
  return job;
}

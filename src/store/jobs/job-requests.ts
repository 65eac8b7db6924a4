import type { Job } from "../../protocol/api/common.js";
import type { Recovery } from "../../protocol/api/recovery.js";
import { audit } from "../core/audit.js";
import { type LockedOrg, lockOrg, lockOrgs, waitForOutboxes } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";
import { lockWebhook, type WebhookRef } from "../rows/webhook-rows.js";
import { type JobState, startJob } from "./jobs.js";
import type { Outage } from "./recovery.js";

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

export async function startBackfill(
  tx: Transaction,
  request: WebhookRef & { since: number; until: number },
): Promise<Job> {
  const { org, row } = await lockWebhook(tx, request);
  await audit(tx, org, "webhook.backfilled", row.public_id);
  return startJob(tx, org, "backfill", {
    webhookId: row.id,
    after: request.since - 1,
    through: Math.min(request.until - 1, org.clock),
    startedAt: undefined,
    searches: [],
    lastBackfilledId: null,
  });
}

export interface RecoveryRequest {
  outage: Outage;
  counts: Pick<Recovery, "webhooks" | "deliveries">;
}

/** A recovery of all orgs starts in the first, whose row stays even if it is deleted. */
export const firstOrgOfRecovery = ({ outage }: RecoveryRequest) => outage.orgId ?? 1;

export async function startRecovery(tx: Transaction, request: RecoveryRequest): Promise<Recovery> {
  const { outage, counts } = request;
  const [org] = [...(await lockOrgs(tx, [firstOrgOfRecovery(request)])).values()] as [LockedOrg];
  const state = { outage, webhookId: 0, after: undefined, retries: undefined, total: counts.deliveries, queued: 0 };
  const job = await startJob(tx, org, "recovery", state);
  await audit(tx, outage.orgId === undefined ? null : org, "recovery.created", job.id);
  return { ...job, dry_run: false, ...counts };
}

export async function startErasure(
  tx: Transaction,
  { orgId, ...subject }: { orgId: number } & Pick<JobState<"erasure">, "eventIds" | "object">,
): Promise<Job> {
  const org = await lockOrg(tx, orgId);
  waitForOutboxes(tx, [org]);
  const job = await startJob(tx, org, "erasure", { ...subject, after: 0, through: org.clock });
  await audit(tx, org, "erasure.created", job.id);
  return job;
}

import { isDeepStrictEqual } from "node:util";
import type { Ordering } from "../../protocol/api/webhook-settings.js";
import type { Webhook } from "../../protocol/api/webhooks.js";
import { Problem } from "../../protocol/problem.js";
import { applyChanges, type ConfigChanges, type WebhookConfig } from "../../rules/webhook-config.js";
import { audit } from "../core/audit.js";
import { freshVersion, isIn, type Transaction } from "../core/transaction.js";
import { patternWarnings } from "../events/catalog.js";
import { startJob } from "../jobs/jobs.js";
import { firstWaiting, segmentsOf } from "../rows/placement.js";
import { type Queue, QueueChanges } from "../rows/queue-changes.js";
import {
  foldForSearch,
  type LockedWebhook,
  lockWebhook,
  openSecrets,
  showWebhookById,
  type WebhookRef,
} from "../rows/webhook-rows.js";
import { requireRoomForSettings } from "./settings-quota.js";
import { makeRetriesDue, resume, stop } from "./webhook-status.js";

type WithWarnings = Webhook & { warnings: string[] };

async function rerouteOrg(tx: Transaction, orgId: number): Promise<void> {
  await tx.db.updateTable("orgs").set({ routing_version: freshVersion() }).where("id", "=", orgId).execute();
}

export function uidTaken(holderId: string): Problem {
  return new Problem("conflict", `\`uid\` is taken by ${holderId}. Change that webhook, or choose another uid.`, "uid");
}

async function requireFreeUid(tx: Transaction, orgId: number, uid: string | null): Promise<void> {
  if (uid === null) return;
  const holder = await tx.db
    .selectFrom("webhooks")
    .select("public_id")
    .where("uid", "=", uid)
    .where("org_id", "=", orgId)
    .executeTakeFirst();
  if (holder) throw uidTaken(holder.public_id);
}

export function configColumns(tx: Transaction, publicId: string, { settings, secrets }: WebhookConfig) {
  return {
    uid: settings.uid,
    updated_at: tx.now,
    settings: JSON.stringify(settings),
    secrets: tx.cipher.seal(secrets, publicId),
    search_text: foldForSearch([settings.url, settings.description, settings.uid].join("\n")),
    rate_limited: settings.rate_limit === null ? (0 as const) : (1 as const),
  };
}

export async function saveConfig(
  tx: Transaction,
  queueChanges: QueueChanges,
  { row, queue }: LockedWebhook,
  config: WebhookConfig,
): Promise<void> {
  await tx.db
    .updateTable("webhooks")
    .set(configColumns(tx, row.public_id, config))
    .where("id", "=", row.id)
    .execute();
  queueChanges.invalidate(queue);
}

/** What is queued by now keeps the ordering that it was queued under, and drains first. */
async function closeSegment(tx: Transaction, queue: Queue, ordering: Ordering): Promise<void> {
  const head = await firstWaiting(tx, queue.webhook_id);
  const segments = [...segmentsOf(queue), { handling: ordering, through: queue.tail }];
  const open = segments.filter(
    ({ through }, at) => head && through >= head.position && through !== segments[at - 1]?.through,
  );
  queue.segments = open.length > 0 ? JSON.stringify(open) : null;
}

/** A change to one of these may have mended what made attempts fail, so retries become due at once. */
const CONNECTION_FIELDS = ["url", "auth", "tls", "destination"];

function changedFields(before: WebhookConfig, after: WebhookConfig): string[] {
  const inFull = ({ settings, secrets }: WebhookConfig): Record<string, unknown> => ({
    ...settings,
    url: [secrets.target.url, secrets.target.authorization],
    headers: secrets.headers,
    auth: secrets.credentials?.auth,
    tls: secrets.credentials?.tls,
    destination: [settings.destination, secrets.credentials?.secretAccessKey],
  });
  const [was, is] = [inFull(before), inFull(after)];
  return Object.keys(is).filter((field) => !isDeepStrictEqual(was[field], is[field]));
}

export interface WebhookUpdate extends WebhookRef {
  changes: ConfigChanges;
  active: boolean | undefined;
  warnings: string[];
}

export async function updateWebhook(tx: Transaction, update: WebhookUpdate): Promise<WithWarnings> {
  const webhook = await lockWebhook(tx, update);
  const { org, row, queue, settings } = webhook;
  const before = { settings, secrets: openSecrets(tx, row) };
  const after = applyChanges(before, update.changes);
  const fields = changedFields(before, after);
  const queueChanges = new QueueChanges(tx);
  if (fields.length > 0) {
    if (fields.includes("uid")) await requireFreeUid(tx, org.id, after.settings.uid);
    await requireRoomForSettings(tx, org.id, after.settings, settings);
    await saveConfig(tx, queueChanges, webhook, after);
    await rerouteOrg(tx, org.id);
    if (fields.includes("ordering")) await closeSegment(tx, queue, settings.ordering);
    if (fields.some((field) => CONNECTION_FIELDS.includes(field))) {
      queue.url_version = queue.version;
      await makeRetriesDue(tx, webhook);
    }
    await audit(tx, org, "webhook.updated", row.public_id, fields);
  }
  const changed = { ...webhook, settings: after.settings };
  if (update.active === true && queue.status === "disabled") await resume(tx, queueChanges, changed, false);
  if (update.active === false) await stop(tx, queueChanges, changed, "disabled", "manual");
  await queueChanges.save();
  const warnings = [...update.warnings, ...(await patternWarnings(tx, org.id, update.changes.events ?? []))];
  return { ...(await showWebhookById(tx, row.id)), warnings };
}

export async function deleteWebhook(tx: Transaction, ref: WebhookRef): Promise<void> {
  const { org, row } = await lockWebhook(tx, ref);
  await removeWebhooks(tx, org.id, [row.id]);
  await startJob(tx, org, "delete_webhook", { webhookIds: [row.id] });
  await audit(tx, org, "webhook.deleted", row.public_id);
}

/** Ends webhooks at once. Their deliveries, which nothing can reach any more, are left for a job. */
export async function removeWebhooks(tx: Transaction, orgId: number, ids: number[]): Promise<void> {
  await tx.db
    .deleteFrom("webhooks")
    .where(isIn(tx, "id", ids))
    .execute();
  for (const table of ["queues", "redeliveries", "mail"] as const) {
    await tx.db
      .deleteFrom(table)
      .where(isIn(tx, "webhook_id", ids))
      .execute();
  }
  await rerouteOrg(tx, orgId);
  tx.changes.changed.push(...ids);
}

import { sql } from "kysely";
import type { Webhook } from "../../protocol/api/webhooks.js";
import type { NoticeData } from "../../protocol/notices.js";
import { notFound } from "../../protocol/problem.js";
import { publicKeyOf, stillValid } from "../../protocol/secrets.js";
import { formatMillis } from "../../protocol/time.js";
import { signatureHeaderNames } from "../../protocol/wire.js";
import { DEFAULT_HEADER_PREFIX } from "../../protocol/wire-settings.js";
import { parseStoredSettings, type VisibleSettings, type WebhookSecrets } from "../../rules/webhook-config.js";
import { showCredentials } from "../../rules/webhook-credentials.js";
import { lockOrg, waitForOutboxes } from "../core/org-lock.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { attentionAt } from "./attention.js";
import type { Queue } from "./queue-changes.js";

export interface WebhookRef {
  orgId: number;
  /** The public id, or the uid. */
  id: string;
}

export function selectWebhooks(tx: Transaction) {
  return tx.db
    .selectFrom("webhooks")
    .innerJoin("queues", "queues.webhook_id", "webhooks.id")
    .innerJoin("orgs", "orgs.id", "webhooks.org_id")
    .selectAll("queues")
    .select(["webhooks.id", "public_id", "webhooks.created_at", "updated_at", "settings", "secrets"])
    .select(["orgs.uid as org", "allow_private"]);
}
export type WebhookRow = Awaited<ReturnType<ReturnType<typeof selectWebhooks>["execute"]>>[number];

export function openWebhook(row: WebhookRow) {
  return { row, queue: row as Queue, settings: parseStoredSettings(row.settings) };
}

/** Letter case is folded here, since neither database does it reliably beyond ASCII. */
export const foldForSearch = (text: string) => text.normalize("NFKC").toLowerCase();

export function openSecrets(tx: Transaction, row: Pick<WebhookRow, "public_id" | "secrets">): WebhookSecrets {
  return tx.cipher.open(row.secrets, row.public_id);
}

export async function requireWebhook(tx: Transaction, { orgId, id }: WebhookRef) {
  const named = selectWebhooks(tx).where(id.startsWith("wh_") ? "public_id" : "webhooks.uid", "=", id);
  const row = await named.where("webhooks.org_id", "=", orgId).executeTakeFirst();
  if (!row) throw notFound("webhook");
  return openWebhook(row);
}

export async function lockWebhook(tx: Transaction, ref: WebhookRef) {
  const org = await lockOrg(tx, ref.orgId);
  waitForOutboxes(tx, [org]);
  return { org, ...(await requireWebhook(tx, ref)) };
}
export type LockedWebhook = Awaited<ReturnType<typeof lockWebhook>>;

export async function readWebhooks(tx: Transaction, ids: number[]) {
  const rows =
    ids.length === 0
      ? []
      : await selectWebhooks(tx)
          .where(isIn(tx, "webhooks.id", ids))
          .execute();
  return new Map(rows.map((row) => [row.id, openWebhook(row)]));
}

export function describeForNotice(
  { row, settings }: ReturnType<typeof openWebhook>,
  queue: Queue,
): NoticeData["webhook"] {
  const { status, status_reason, failures } = queue;
  return {
    id: row.public_id,
    url: settings.url,
    description: settings.description,
    status,
    status_reason,
    consecutive_failures: failures,
  };
}

const timeOrNull = (millis: number | null | undefined) => (millis ? formatMillis(millis) : null);

export function selectShownWebhooks(tx: Transaction) {
  return selectWebhooks(tx)
    .select(
      sql<number | null>`(
      select min(next_attempt_at) from deliveries
      where webhook_id = webhooks.id and next_attempt_at >= case when queues.probe_at is null then 1 else 0 end
    )`.as("retry_at"),
    )
    .select(attentionAt(tx.now).as("attention"));
}

type ShownRow = Awaited<ReturnType<ReturnType<typeof selectShownWebhooks>["execute"]>>[number];

/** A probe waits both for its pause to end and for a delivery that may go, which can be an untried one. */
function nextAttemptAt(tx: Transaction, { probe_at, retry_at }: ShownRow) {
  return probe_at === null ? retry_at : Math.max(probe_at, retry_at ?? 0, tx.now);
}

export function showWebhook(tx: Transaction, row: ShownRow): Webhook {
  const { settings } = openWebhook(row);
  const { keys, target, credentials } = openSecrets(tx, row);
  const { current } = keys;
  return {
    id: row.public_id,
    org: row.org ?? "",
    org_id: row.org_id,
    ...settings,
    ...showCredentials(credentials),
    url: target.display,
    header_prefix: settings.header_prefix ?? DEFAULT_HEADER_PREFIX[settings.format],
    signature_scheme: current.privateKey ? "ed25519" : "hmac",
    signature_headers: signatureHeaderNames(settings, current),
    public_key: publicKeyOf(current),
    previous_secret_expires_at: timeOrNull(Math.max(0, ...stillValid(keys, tx.now).map((key) => key.expiresAt))),
    status: row.status,
    status_reason: row.status_reason,
    status_since: formatMillis(row.status_since),
    active: row.status !== "disabled",
    consecutive_failures: row.failures,
    backlog: row.backlog,
    exhausted: row.exhausted,
    attention: row.attention,
    next_attempt_at: row.status === "active" && row.backlog > 0 ? timeOrNull(nextAttemptAt(tx, row)) : null,
    last_success_at: timeOrNull(row.last_success_at),
    created_at: formatMillis(row.created_at),
    updated_at: formatMillis(row.updated_at),
  };
}

export async function showWebhookById(tx: Transaction, id: number): Promise<Webhook> {
  return showWebhook(tx, await selectShownWebhooks(tx).where("webhooks.id", "=", id).executeTakeFirstOrThrow());
}

/** All that is needed to send to a webhook. */
export interface DestinationConfig {
  publicId: string;
  orgId: number;
  /** The org's uid. */
  org: string | undefined;
  allowPrivate: boolean;
  version: number;
  settings: VisibleSettings;
  secrets: WebhookSecrets;
}

export function toDestination(tx: Transaction, { row, settings }: ReturnType<typeof openWebhook>): DestinationConfig {
  const { public_id: publicId, org_id: orgId, version } = row;
  return {
    publicId,
    orgId,
    org: row.org ?? undefined,
    allowPrivate: row.allow_private === 1,
    version,
    settings,
    secrets: openSecrets(tx, row),
  };
}

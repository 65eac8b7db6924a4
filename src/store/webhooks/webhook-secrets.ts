import type { Webhook } from "../../protocol/api/webhooks.js";
import { LIMITS } from "../../protocol/limits.js";
import { Problem } from "../../protocol/problem.js";
import {
  generateSigningKey,
  publicKeyOf,
  type SignatureScheme,
  type SigningKeys,
  stillValid,
} from "../../protocol/secrets.js";
import { formatMillis } from "../../protocol/time.js";
import { keyProblem } from "../../protocol/wire-problems.js";
import { rotationWarnings, secretWarnings } from "../../protocol/wire-warnings.js";
import { checkQueueKey } from "../../rules/webhook-destination.js";
import { audit } from "../core/audit.js";
import type { Transaction } from "../core/transaction.js";
import { QueueChanges } from "../rows/queue-changes.js";
import {
  type LockedWebhook,
  lockWebhook,
  openSecrets,
  showWebhookById,
  type WebhookRef,
} from "../rows/webhook-rows.js";
import { saveConfig } from "./webhook-changes.js";

async function replaceKeys(tx: Transaction, webhook: LockedWebhook, keys: SigningKeys, action: string): Promise<void> {
  const queueChanges = new QueueChanges(tx);
  await saveConfig(tx, queueChanges, webhook, {
    settings: webhook.settings,
    secrets: { ...openSecrets(tx, webhook.row), keys },
  });
  await queueChanges.save();
  await audit(tx, webhook.org, action, webhook.row.public_id);
}

export async function rotateSecret(
  tx: Transaction,
  rotation: WebhookRef & { overlapMs: number; scheme: SignatureScheme | undefined; secret: string | undefined },
) {
  const webhook = await lockWebhook(tx, rotation);
  const { keys } = openSecrets(tx, webhook.row);
  const overlaps = rotation.overlapMs > 0;
  const expiresAt = tx.now + rotation.overlapMs;
  const previous = overlaps ? [{ ...keys.current, expiresAt }, ...stillValid(keys, tx.now)] : [];
  if (previous.length >= LIMITS.validSecrets) {
    const soonest = formatMillis(Math.min(...previous.slice(1).map((key) => key.expiresAt)));
    throw new Problem(
      "conflict",
      `A webhook may have at most ${LIMITS.validSecrets} valid secrets. Wait until one expires at ${soonest}, revoke the earlier ones, or rotate with no overlap.`,
    );
  }
  const current = generateSigningKey(
    rotation.scheme ?? (keys.current.privateKey ? "ed25519" : "hmac"),
    rotation.secret,
  );
  const unfit = rotation.secret === undefined ? undefined : keyProblem(webhook.settings, current);
  if (unfit) throw new Problem("invalid_field", unfit.detail, "secret");
  checkQueueKey(webhook.settings, current);
  await replaceKeys(tx, webhook, { current, previous }, "secret.rotated");
  return {
    secret: current.secret,
    public_key: publicKeyOf(current),
    previous_secret_expires_at: formatMillis(expiresAt),
    warnings: [...(overlaps ? rotationWarnings(webhook.settings) : []), ...secretWarnings(webhook.settings, current)],
  };
}

export async function revokePreviousSecret(tx: Transaction, ref: WebhookRef): Promise<Webhook> {
  const webhook = await lockWebhook(tx, ref);
  const { current, previous } = openSecrets(tx, webhook.row).keys;
  if (previous?.length) await replaceKeys(tx, webhook, { current }, "secret.revoked");
  return showWebhookById(tx, webhook.row.id);
}

import type { Webhook } from "../../protocol/api/webhooks.js";
import { generateSigningKey, publicKeyOf, type SignatureScheme, type SigningKeys } from "../../protocol/secrets.js";
import { formatMillis } from "../../protocol/time.js";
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
  rotation: WebhookRef & { overlapMs: number; scheme: SignatureScheme | undefined },
) {
  const webhook = await lockWebhook(tx, rotation);
  const old = openSecrets(tx, webhook.row).keys.current;
  const current = generateSigningKey(rotation.scheme ?? (old.privateKey ? "ed25519" : "hmac"));
  const expiresAt = tx.now + rotation.overlapMs;
  await replaceKeys(
    tx,
    webhook,
    rotation.overlapMs > 0 ? { current, previous: { ...old, expiresAt } } : { current },
    "secret.rotated",
  );
  return {
    secret: current.secret,
    public_key: publicKeyOf(current),
    previous_secret_expires_at: formatMillis(expiresAt),
  };
}

export async function revokePreviousSecret(tx: Transaction, ref: WebhookRef): Promise<Webhook> {
  const webhook = await lockWebhook(tx, ref);
  const { current, previous } = openSecrets(tx, webhook.row).keys;
  if (previous) await replaceKeys(tx, webhook, { current }, "secret.revoked");
  return showWebhookById(tx, webhook.row.id);
}

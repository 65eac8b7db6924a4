import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";
import { note } from "../terminal.js";
import type { ForwardOptions } from "./forwarding.js";

const UID = "dev";

/** The server never shows a secret twice, so it is kept in a file, with what proves that it still holds. */
interface SavedSecret {
  id: string;
  secret: string;
  /** The audit log's entry for the webhook's latest rotation, if it had one. */
  rotation?: string | undefined;
}

async function latestRotation(client: Client, id: string): Promise<string | undefined> {
  for await (const entry of client.auditLog.list({ target: id, limit: LIMITS.pageItems })) {
    if (entry.action === "secret.rotated") return entry.id;
  }
  return undefined;
}

async function currentSecret(client: Client, id: string, saved: SavedSecret | undefined): Promise<SavedSecret> {
  const rotation = await latestRotation(client, id);
  if (saved?.id === id && (rotation === undefined || rotation === saved.rotation)) return saved;
  const { secret } = await client.webhooks.rotateSecret(id);
  note("The secret was changed since the last run, so here is a new one. The one before works for 24 hours more.");
  return { id, secret, rotation: await latestRotation(client, id) };
}

/** Keeps the webhook of the last run, and so its secret, sequence and backlog. */
export async function prepareDevWebhook(client: Client, dataDir: string, { forwardTo, events, batch }: ForwardOptions) {
  const file = join(dataDir, "dev-webhook.json");
  const saved: SavedSecret | undefined = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
  const settings = { url: forwardTo, events, ...(batch && { batch: { max_events: batch } }) };
  const [existing] = (await client.webhooks.list({ uid: UID })).data;
  if (existing) {
    await client.webhooks.update(existing.id, settings);
    await client.webhooks.resume(existing.id);
  }
  const { id, secret, rotation }: SavedSecret = existing
    ? await currentSecret(client, existing.id, saved)
    : await client.webhooks.create({ ...settings, uid: UID, description: "Made by inturn dev", secret: saved?.secret });
  writeFileSync(file, JSON.stringify({ id, secret, rotation }), { mode: 0o600 });
  return { id, secret };
}

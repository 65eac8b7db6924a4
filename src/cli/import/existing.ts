import type { Client, Org, Webhook } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";

export interface Existing {
  orgs: Map<string, Org>;
  /** By `webhookKey`. */
  webhooks: Map<string, Webhook>;
}

/** No uid holds a line break. */
export const webhookKey = (org: string, uid: string) => `${org}\n${uid}`;

export async function readExisting(client: Client): Promise<Existing> {
  const existing: Existing = { orgs: new Map(), webhooks: new Map() };
  for await (const org of client.orgs.list({ limit: LIMITS.pageItems })) existing.orgs.set(org.uid, org);
  for await (const webhook of client.webhooks.list({ all_orgs: true, limit: LIMITS.pageItems })) {
    if (webhook.uid !== null) existing.webhooks.set(webhookKey(webhook.org, webhook.uid), webhook);
  }
  return existing;
}

import type { Caller, CatalogEntry, Client, Org, Webhook } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";

export interface Existing {
  eventTypes: Map<string, CatalogEntry>;
  orgs: Map<string, Org>;
  /** By `webhookKey`. */
  webhooks: Map<string, Webhook>;
  /** With those that have no uid. */
  allWebhooks: Webhook[];
  webhookDefaults: Caller["webhook_defaults"];
}

/** No uid holds a line break. */
export const webhookKey = (org: string, uid: string) => `${org}\n${uid}`;

export async function readExisting(client: Client): Promise<Existing> {
  const existing: Existing = {
    eventTypes: new Map(),
    orgs: new Map(),
    webhooks: new Map(),
    allWebhooks: [],
    webhookDefaults: (await client.me()).webhook_defaults,
  };
  const page = { limit: LIMITS.pageItems };
  for await (const type of client.eventTypes.list(page)) existing.eventTypes.set(type.name, type);
  for await (const org of client.orgs.list(page)) existing.orgs.set(org.uid, org);
  for await (const webhook of client.webhooks.list({ all_orgs: true, ...page })) {
    existing.allWebhooks.push(webhook);
    if (webhook.uid !== null) existing.webhooks.set(webhookKey(webhook.org, webhook.uid), webhook);
  }
  return existing;
}

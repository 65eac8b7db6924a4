import { LIMITS } from "../../protocol/limits.js";
import { originOf } from "../../rules/redaction.js";
import { DEFAULT_SETTINGS, type VisibleSettings } from "../../rules/webhook-config.js";
import {
  MOST_SETTINGS_BYTES,
  needsRoom,
  SETTINGS_TOO_LARGE,
  sizeOfSettings,
} from "../../store/webhooks/settings-quota.js";
import { type Existing, webhookKey } from "./existing.js";
import type { WebhookEntry } from "./read-entries.js";

/** The size of what the server keeps in clear of a webhook, to within a few bytes. */
function storedSize(webhook: { url: string }): number {
  const settings = Object.entries(DEFAULT_SETTINGS).map(([name, unset]) => [name, Reflect.get(webhook, name) ?? unset]);
  return sizeOfSettings({ url: originOf(webhook.url), ...Object.fromEntries(settings) } as VisibleSettings);
}

/** Gives a function that counts each entry towards its org's limits, or says which one it would pass. */
export function createOrgLimitCheck(existing: Existing): (entry: WebhookEntry) => string | undefined {
  const used = new Map<string, { count: number; bytes: number }>();
  function usedBy(org: string) {
    const its = used.get(org) ?? { count: 0, bytes: 0 };
    used.set(org, its);
    return its;
  }
  for (const webhook of existing.allWebhooks) {
    usedBy(webhook.org).count++;
    usedBy(webhook.org).bytes += storedSize(webhook);
  }

  return ({ org, fields, shown }) => {
    const its = usedBy(org);
    const stored = existing.webhooks.get(webhookKey(org, fields.uid));
    if (!stored && its.count >= LIMITS.webhooksPerOrg)
      return `An org may have at most ${LIMITS.webhooksPerOrg} webhooks.`;
    const given = Object.entries(shown).filter(([name]) => name in fields);
    const size = storedSize({ ...(stored ?? existing.webhookDefaults), ...Object.fromEntries(given), url: shown.url });
    const growth = size - (stored ? storedSize(stored) : 0);
    if (needsRoom(size, growth) && its.bytes + growth > MOST_SETTINGS_BYTES) return SETTINGS_TOO_LARGE;
    its.bytes += growth;
    if (!stored) its.count++;
    return undefined;
  };
}

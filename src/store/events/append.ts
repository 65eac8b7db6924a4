import { lockOrgs } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";
import { readQueueCounters } from "../rows/queue-counters.js";
import { Admission, insertPublishKeys, type PublishRequest, type Verdict } from "./admission.js";
import { fanOut } from "./fan-out.js";
import { drainLockedOutbox } from "./outbox.js";

/** The webhooks that were subscribed to these events when their orgs were last locked. */
function likelyWebhooks(tx: Transaction, requests: PublishRequest[]): Set<number> {
  const webhookIds = new Set<number>();
  for (const { events } of requests) {
    for (const { orgId, type } of events) {
      for (const route of tx.routers.get(orgId)?.router.subscribedTo(type).routes ?? [])
        webhookIds.add(route.webhookId);
    }
  }
  return webhookIds;
}

/**
 * Stores many publishes in one transaction, and gives a verdict on each. SQL publishes that were committed earlier
 * come first. If those are too many for one step, it stores only them and gives nothing: call it again.
 */
export async function append(tx: Transaction, requests: PublishRequest[]): Promise<Verdict[] | undefined> {
  const orgIds = new Set<number>();
  for (const { events, batch } of requests) {
    if (batch) orgIds.add(batch.orgId);
    for (const event of events) orgIds.add(event.orgId);
  }
  // The read runs once the lock is held, and shares its round trip.
  const [orgs, counters] = await Promise.all([
    lockOrgs(tx, orgIds),
    readQueueCounters(tx, likelyWebhooks(tx, requests)),
  ]);
  if (!(await drainLockedOutbox(tx, orgs, counters))) return undefined;

  const admission = await Admission.prepare(tx, orgs, requests);
  const verdicts = requests.map((request) => admission.judge(request));
  const webhookIds = await fanOut(tx, orgs, admission.events, [insertPublishKeys(admission.newKeys)], counters);
  tx.changes.handedOff = tx.changes.handedOff.concat(webhookIds);
  tx.changes.published += admission.events.length;
  return verdicts;
}

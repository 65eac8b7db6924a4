import { STEP_WEIGHT } from "../core/operation.js";
import { lockOrgs, waitForOutboxes } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";
import { readQueueCounters } from "../rows/queue-counters.js";
import { Admission, insertPublishKeys, type PublishRequest, type Verdict } from "./admission.js";
import { storeEvents } from "./store-events.js";

/** The webhooks that were subscribed to these events when their orgs were last locked, as far as a step fans out. */
function likelyWebhooks(tx: Transaction, requests: PublishRequest[]): Set<number> {
  const webhookIds = new Set<number>();
  let room = STEP_WEIGHT;
  for (const { events } of requests) {
    for (const { orgId, type } of events) {
      const routes = tx.routers.get(orgId)?.router.subscribedTo(type).routes ?? [];
      for (const route of routes) webhookIds.add(route.webhookId);
      room -= routes.length;
      if (room <= 0) return webhookIds;
    }
  }
  return webhookIds;
}

export function orgsOfPublish({ events, batch }: PublishRequest): number[] {
  const orgIds = events.map((event) => event.orgId);
  return batch ? [...new Set([batch.orgId, ...orgIds])] : orgIds;
}

/** Its deliveries are not known yet. They are weighed when the events are fanned out. */
export function weighPublish({ events }: PublishRequest): number {
  return events.reduce((weight, { data }) => weight + 3 + data.length / 1024, 0);
}

/** Stores many publishes in one transaction, and gives a verdict on each. */
export async function append(tx: Transaction, requests: PublishRequest[]): Promise<Verdict[]> {
  const orgIds = requests.flatMap(orgsOfPublish);
  // The read runs once the lock is held, and shares its round trip.
  const [orgs, counters] = await Promise.all([
    lockOrgs(tx, orgIds),
    readQueueCounters(tx, likelyWebhooks(tx, requests)),
  ]);
  waitForOutboxes(tx, orgs.values());

  const admission = await Admission.prepare(tx, orgs, requests);
  const verdicts = requests.map((request) => admission.judge(request));
  const webhookIds = await storeEvents(tx, orgs, admission.events, [insertPublishKeys(admission.newKeys)], counters);
  tx.changes.handedOff = tx.changes.handedOff.concat(webhookIds);
  tx.changes.published += admission.events.length;
  return verdicts;
}

import { lockOrgs } from "../org-lock.js";
import type { Transaction } from "../transaction.js";
import { Admission, insertPublishKeys, type PublishRequest, type Verdict } from "./admission.js";
import { fanOut } from "./fan-out.js";
import { drainLockedOutbox } from "./outbox.js";
import { likelyWebhooks, readTails } from "./tails.js";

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
  const [orgs, tails] = await Promise.all([lockOrgs(tx, orgIds), readTails(tx, likelyWebhooks(tx, requests))]);
  if (!(await drainLockedOutbox(tx, orgs, tails))) return undefined;

  const admission = await Admission.prepare(tx, orgs, requests);
  const verdicts = requests.map((request) => admission.judge(request));
  tx.changes.handedOff = await fanOut(tx, orgs, admission.events, [insertPublishKeys(admission.newKeys)], tails);
  tx.changes.published += admission.events.length;
  return verdicts;
}

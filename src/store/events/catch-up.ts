import { bulkUpdate } from "../core/bulk.js";
import { BYTES_PER_STEP, STEP_WEIGHT } from "../core/operation.js";
import { type LockedOrg, lockOrgsEvenIfBehind } from "../core/org-lock.js";
import { takeFitting } from "../core/paging.js";
import type { Transaction } from "../core/transaction.js";
import { eventKeyIsIn, HEADER_COLUMNS, toWireEvent } from "../rows/event-rows.js";
import { fanOut, type PlacedEvent, readRouter } from "./fan-out.js";
import { drainOutboxes, type HasMore } from "./outbox.js";

/** Most events go to only a few of an org's webhooks, so a step reads this many even if it has a thousand. */
const FEWEST_EVENTS = 50;

const saveRecipients = bulkUpdate("events", ["org_id", "created_at"], ["first_delivery_id", "webhook_ids"]);

/** Reads the next events that have no deliveries yet, and moves `fan_out_from` past them. */
async function takeNextEvents(tx: Transaction, org: LockedOrg, share: number): Promise<PlacedEvent[]> {
  const limit = Math.ceil(share * Math.max(FEWEST_EVENTS, STEP_WEIGHT / ((await readRouter(tx, org)).size + 3)));
  const sized = await tx.db
    .selectFrom("events")
    .select(["org_id", "created_at", "size"])
    .where("org_id", "=", org.id)
    .where("created_at", ">=", org.fan_out_from)
    .orderBy("created_at")
    .limit(limit + 1)
    .execute();
  const taken = takeFitting(sized.slice(0, limit), share * BYTES_PER_STEP, (event) => event.size);
  org.fan_out_from = sized[taken.length]?.created_at ?? null;
  const rows = await tx.db
    .selectFrom("events")
    .select([...HEADER_COLUMNS, "data"])
    .where(eventKeyIsIn(tx, taken))
    .execute();
  return rows
    .sort((a, b) => a.created_at - b.created_at)
    .map((row) => ({ ...toWireEvent(row, row.data), placements: [] }));
}

async function continueFanOut(tx: Transaction, orgs: Map<number, LockedOrg>): Promise<void> {
  const events: PlacedEvent[] = [];
  for (const org of orgs.values()) events.push(...(await takeNextEvents(tx, org, 1 / orgs.size)));
  tx.changes.woken = await fanOut(tx, orgs, events, (recipients) => [
    saveRecipients(
      [...recipients].map(([event, own]) => ({ org_id: event.orgId, created_at: event.createdAt, ...own })),
    ),
  ]);
}

/** One step for orgs that are behind: more of a large fan-out or, once that is done, of the SQL publishes. */
export async function catchUp(tx: Transaction, calls: { orgId: number }[]): Promise<HasMore[]> {
  const orgs = await lockOrgsEvenIfBehind(
    tx,
    calls.map(({ orgId }) => orgId),
  );
  const those = (holds: (org: LockedOrg) => boolean) => new Map([...orgs].filter(([, org]) => holds(org)));
  const fanningOut = those((org) => org.fan_out_from !== null);
  const draining = those((org) => org.fan_out_from === null && org.has_outbox === 1);
  if (fanningOut.size > 0) await continueFanOut(tx, fanningOut);
  const outboxes = draining.size > 0 ? await drainOutboxes(tx, draining) : new Map<number, HasMore>();
  return calls.map(({ orgId }) => {
    const { fan_out_from, has_outbox } = orgs.get(orgId) as LockedOrg;
    return outboxes.get(orgId) ?? (fan_out_from !== null || (has_outbox === 1 && !draining.has(orgId)));
  });
}

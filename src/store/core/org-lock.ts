import { Problem } from "../../protocol/problem.js";
import { type BulkRead, bulkUpdate } from "./bulk.js";
import { OrgsNotReady } from "./errors.js";
import type { Row } from "./tables.js";
import type { Transaction } from "./transaction.js";

const DELIVERY_ID_BLOCK = 10_000;

const COLUMNS = [
  "id",
  "uid",
  "name",
  "created_at",
  "admin_emails",
  "allow_private",
  "clock",
  "expired_through",
  "next_delivery_id",
  "delivery_id_limit",
  "routing_version",
  "fan_out_from",
  "usage_day",
  "day_events",
  "day_deliveries",
] as const;

export type LockedOrg = Pick<Row<"orgs">, (typeof COLUMNS)[number]> &
  Pick<Row<"meta">, "feed_floor" | "catalog_version" | "delivery_id_base"> & { has_outbox: number };

const selectLocking: BulkRead<LockedOrg> = ({ rowsOf }) => `
  select ${COLUMNS.map((column) => `orgs.${column}`)}, feed_floor, catalog_version, delivery_id_base,
    case when exists (select 1 from outbox where org_id = orgs.id and rejection is null) then 1 else 0 end as has_outbox
  from ${rowsOf("orgs", "lock")} cross join meta`;

/**
 * The one locking rule: whatever changes an org's events, webhooks or deliveries locks the org first. A lock that is
 * taken is never waited for, since other orgs share the step and the connection.
 */
export async function lockOrgsEvenIfBehind(tx: Transaction, ids: Iterable<number>): Promise<Map<number, LockedOrg>> {
  const wanted = new Set(ids);
  const orgs = new Map((await tx.read(selectLocking, wanted)).map((org) => [org.id, org]));
  if (orgs.size < wanted.size)
    throw new OrgsNotReady(
      "locked",
      [...wanted].filter((id) => !orgs.has(id)),
    );
  return orgs;
}

/** Also waits its turn behind a fan-out that is under way, so that no change reaches back to accepted events. */
export async function lockOrgs(tx: Transaction, ids: Iterable<number>): Promise<Map<number, LockedOrg>> {
  const orgs = await lockOrgsEvenIfBehind(tx, ids);
  refuseOrgsBehind(orgs.values(), (org) => org.fan_out_from !== null);
  return orgs;
}

/** Sets a call aside until its orgs' SQL publishes that were committed before it have joined their order. */
export function waitForOutboxes(tx: Transaction, orgs: Iterable<LockedOrg>): void {
  refuseOrgsBehind(orgs, (org) => org.has_outbox === 1 && !tx.drainedOrgs.includes(org.id));
}

function refuseOrgsBehind(orgs: Iterable<LockedOrg>, isBehind: (org: LockedOrg) => boolean): void {
  const behind = [...orgs].filter(isBehind).map((org) => org.id);
  if (behind.length > 0) throw new OrgsNotReady("behind", behind);
}

export function orgDeleted(): Problem {
  return new Problem("org_not_found", "The org has been deleted.");
}

export async function lockOrg(tx: Transaction, id: number): Promise<LockedOrg> {
  const org = (await lockOrgs(tx, [id])).get(id);
  if (!org?.uid) throw orgDeleted();
  return org;
}

/** Writes back what publishing and `reserveDeliveryIds` have changed. */
export const saveOrgCounters = bulkUpdate(
  "orgs",
  ["id"],
  ["clock", "next_delivery_id", "delivery_id_limit", "fan_out_from", "usage_day", "day_events", "day_deliveries"],
);

/**
 * Makes room for up to 10,000 consecutive ids at `org.next_delivery_id`. They come in blocks, which the database
 * numbers as it does rows. A shared counter would be a row that one org keeps locked while another waits.
 */
export async function reserveDeliveryIds(tx: Transaction, org: LockedOrg, count: number): Promise<void> {
  if (org.next_delivery_id + count <= org.delivery_id_limit) return;
  const { id } = await tx.db.insertInto("id_blocks").defaultValues().returning("id").executeTakeFirstOrThrow();
  await tx.db.deleteFrom("id_blocks").where("id", "=", id).execute();
  org.delivery_id_limit = org.delivery_id_base + id * DELIVERY_ID_BLOCK;
  org.next_delivery_id = org.delivery_id_limit - DELIVERY_ID_BLOCK;
}

import { Problem } from "../../protocol/problem.js";
import { type BulkRead, bulkUpdate } from "./bulk.js";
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
] as const;

export type LockedOrg = Pick<Row<"orgs">, (typeof COLUMNS)[number]> &
  Pick<Row<"meta">, "feed_floor" | "catalog_version"> & { has_outbox: number };

const selectLocking: BulkRead<LockedOrg> = ({ isAmongIds, lockRowsOf }) => `
  select ${COLUMNS.map((column) => `orgs.${column}`)}, feed_floor, catalog_version,
    case when exists (select 1 from outbox where org_id = orgs.id and rejection is null) then 1 else 0 end as has_outbox
  from orgs cross join meta where orgs.id ${isAmongIds} order by orgs.id ${lockRowsOf("orgs")}`;

/**
 * The one locking rule: whatever changes an org's events, webhooks or deliveries locks the org first.
 * Several are locked in one call, in the order of their ids, so that two transactions never wait for each other.
 */
export async function lockOrgs(tx: Transaction, ids: Iterable<number>): Promise<Map<number, LockedOrg>> {
  const rows = await tx.read(selectLocking, new Set(ids));
  return new Map(rows.map((org) => [org.id, org]));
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
export const saveOrgCounters = bulkUpdate("orgs", ["id"], ["clock", "next_delivery_id", "delivery_id_limit"]);

/** Makes room for `count` rising ids at `org.next_delivery_id`. They come in blocks, so that orgs seldom meet. */
export async function reserveDeliveryIds(tx: Transaction, org: LockedOrg, count: number): Promise<void> {
  if (org.next_delivery_id + count <= org.delivery_id_limit) return;
  const size = Math.max(count, DELIVERY_ID_BLOCK);
  const block = await tx.db
    .updateTable("meta")
    .set((eb) => ({ next_delivery_id: eb("next_delivery_id", "+", size) }))
    .returning("next_delivery_id as end")
    .executeTakeFirstOrThrow();
  org.next_delivery_id = block.end - size;
  org.delivery_id_limit = block.end;
}

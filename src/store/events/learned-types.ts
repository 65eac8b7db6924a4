import { LIMITS } from "../../protocol/limits.js";
import { type Bulk, bulkInsert } from "../core/bulk.js";
import type { LockedOrg } from "../core/org-lock.js";
import type { Row } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";

const insertTypes = bulkInsert("event_types", ["name", "declared"], "on conflict do nothing");
const insertOrgTypes = bulkInsert("org_types", ["org_id", "name"], "on conflict do nothing");

async function countLearned(tx: Transaction, orgIds: number[]): Promise<Map<number, number>> {
  const rows = await tx.db
    .selectFrom("org_types")
    .select((eb) => ["org_id", eb.fn.countAll<number>().as("count")])
    .where(isIn(tx, "org_id", orgIds))
    .groupBy("org_id")
    .execute();
  return new Map(rows.map((row) => [row.org_id, row.count]));
}

/** Those of the names that an org has room for. One that it has already needs none. */
async function namesThatFit(tx: Transaction, orgId: number, names: string[], room: number): Promise<string[]> {
  if (names.length <= room) return names;
  if (room <= 0) return [];
  const ofOrg = tx.db.selectFrom("org_types").select("name").where("org_id", "=", orgId);
  const known = new Set((await ofOrg.where(isIn(tx, "name", names)).execute()).map((row) => row.name));
  return names.filter((name) => !known.has(name)).slice(0, room);
}

/**
 * Gives the writes that add the types of events to their orgs' catalogs, and to the operator's. They belong in the
 * last statement before the commit, since other orgs that publish a new type wait for whoever is inserting it.
 */
export async function learnTypes(
  tx: Transaction,
  orgs: Map<number, LockedOrg>,
  events: readonly { orgId: number; type: string }[],
): Promise<Bulk[]> {
  const [anyOrg] = orgs.values();
  const { learned } = tx.catalog.at(anyOrg?.catalog_version ?? 0);
  const unseen = new Map<number, Set<string>>();
  for (const { orgId, type } of events) {
    if (!learned.has(`${orgId} ${type}`)) unseen.set(orgId, (unseen.get(orgId) ?? new Set<string>()).add(type));
  }
  if (unseen.size === 0) return [];

  const counts = await countLearned(tx, [...unseen.keys()]);
  const rows: Row<"org_types">[] = [];
  for (const [orgId, types] of unseen) {
    const room = LIMITS.learnedTypes - (counts.get(orgId) ?? 0);
    for (const name of await namesThatFit(tx, orgId, [...types], room)) rows.push({ org_id: orgId, name });
  }
  // Sorted, so that two transactions take the same rows in the same order.
  const names = [...new Set(rows.map((row) => row.name))].sort();
  tx.afterCommit.push(() => {
    for (const [orgId, types] of unseen) for (const type of types) learned.add(`${orgId} ${type}`);
  });
  return [insertTypes(names.map((name) => ({ name, declared: 0 }))), insertOrgTypes(rows)];
}

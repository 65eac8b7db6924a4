import type { Page } from "../../protocol/api/common.js";
import type { Org } from "../../protocol/api/orgs.js";
import { invalidField, Problem } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { audit, auditRow, insertAuditRows } from "../core/audit.js";
import { lockOrg } from "../core/org-lock.js";
import { type PageQuery, pageById } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { startJob } from "../jobs/jobs.js";
import { QueueChanges, readQueues } from "../rows/queue-changes.js";
import { removeWebhooks } from "../webhooks/webhook-changes.js";

const DEFAULT_ORG_ID = 1;
const ORGS_PER_SEARCH_STEP = 2000;

export function showOrg(row: Row<"orgs">): Org {
  return {
    id: row.id,
    org_id: row.id,
    uid: row.uid ?? "",
    name: row.name,
    admin_emails: JSON.parse(row.admin_emails),
    allow_private: row.allow_private === 1,
    created_at: formatMillis(row.created_at),
  };
}

export async function findOrg(tx: Transaction, uid: string): Promise<Org | undefined> {
  const row = await tx.db.selectFrom("orgs").selectAll().where("uid", "=", uid).executeTakeFirst();
  return row && showOrg(row);
}

export async function findOrgs(tx: Transaction, uids: string[]): Promise<Org[]> {
  if (uids.length === 0) return [];
  return (
    await tx.db
      .selectFrom("orgs")
      .selectAll()
      .where(isIn(tx, "uid", uids))
      .execute()
  ).map(showOrg);
}

/** The org of a call that names none: `default`, for as long as it is the only one. */
export async function findImpliedOrg(tx: Transaction): Promise<Org | undefined> {
  const [first, second] = await tx.db.selectFrom("orgs").selectAll().where("uid", ">", "").limit(2).execute();
  return first && !second ? showOrg(first) : undefined;
}

/** The databases fold case only in ASCII, or as their locale says, so a search compares names here. */
const fold = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase();

export async function listOrgs(
  tx: Transaction,
  query: PageQuery & { search?: string | undefined },
): Promise<Page<Org>> {
  const page = pageById("orgs", query);
  const search = fold(query.search ?? "");
  const step = search ? ORGS_PER_SEARCH_STEP : page.fetch;
  const orgs = tx.db.selectFrom("orgs").where("uid", "is not", null).orderBy("id");
  const ids: number[] = [];
  for (let after: number | undefined = page.after; after !== undefined && ids.length < page.fetch; ) {
    const rows: Pick<Row<"orgs">, "id" | "uid" | "name">[] = await orgs
      .select(["id", "uid", "name"])
      .where("id", ">", after)
      .limit(step)
      .execute();
    for (const { id, uid, name } of rows) if (fold(`${name} ${uid}`).includes(search)) ids.push(id);
    after = rows[step - 1]?.id;
  }
  return page.of(
    await orgs
      .selectAll()
      .where(isIn(tx, "id", ids.slice(0, page.fetch)))
      .execute(),
    showOrg,
  );
}

async function webhookIdsOf(tx: Transaction, orgId: number): Promise<number[]> {
  return (await tx.db.selectFrom("webhooks").select("id").where("org_id", "=", orgId).execute()).map((row) => row.id);
}

type OrgChanges = Partial<Pick<Org, "name" | "admin_emails" | "allow_private">>;

function toColumns({ name, admin_emails, allow_private }: Required<OrgChanges>) {
  return {
    name,
    admin_emails: JSON.stringify([...new Set(admin_emails)]),
    allow_private: allow_private ? (1 as const) : (0 as const),
  };
}

export async function updateOrg(tx: Transaction, { orgId, ...changes }: OrgChanges & { orgId: number }): Promise<Org> {
  const org = await lockOrg(tx, orgId);
  const columns = toColumns({ ...showOrg(org), ...changes });
  const fields = (["name", "admin_emails", "allow_private"] as const).filter((field) => columns[field] !== org[field]);
  if (fields.length === 0) return showOrg(org);
  await tx.db.updateTable("orgs").set(columns).where("id", "=", orgId).execute();
  if (fields.includes("allow_private")) {
    const queueChanges = new QueueChanges(tx);
    for (const queue of (await readQueues(tx, await webhookIdsOf(tx, orgId))).values()) queueChanges.invalidate(queue);
    await queueChanges.save();
  }
  await audit(tx, org, "org.updated", org.uid ?? "", fields);
  return showOrg({ ...org, ...columns });
}

/** Creates those that do not exist, and gives them. */
export async function createOrgs(
  tx: Transaction,
  orgs: (OrgChanges & { uid: string; name: string })[],
): Promise<Org[]> {
  const defaults = { admin_emails: [], allow_private: false };
  const created = await tx.db
    .insertInto("orgs")
    .values(orgs.map(({ uid, ...fields }) => ({ uid, created_at: tx.now, ...toColumns({ ...defaults, ...fields }) })))
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .execute();
  await tx.write([insertAuditRows(created.map((org) => auditRow(tx, org, "org.created", org.uid ?? "")))]);
  return created.map(showOrg);
}

export async function putOrg(tx: Transaction, { uid, ...changes }: OrgChanges & { uid: string }): Promise<Org> {
  const existing = await findOrg(tx, uid);
  if (existing) return updateOrg(tx, { orgId: existing.id, ...changes });
  const { name } = changes;
  if (name === undefined) throw invalidField("name", "is required for a new org.");
  const [created] = await createOrgs(tx, [{ uid, ...changes, name }]);
  // Another server may have created it meanwhile.
  return created ?? putOrg(tx, { uid, ...changes });
}

export async function deleteOrg(tx: Transaction, orgId: number): Promise<void> {
  if (orgId === DEFAULT_ORG_ID)
    throw new Problem("conflict", "The org `default` cannot be deleted. Delete its webhooks and keys instead.");
  const org = await lockOrg(tx, orgId);
  const webhookIds = await webhookIdsOf(tx, orgId);
  await removeWebhooks(tx, orgId, webhookIds);
  await tx.db.deleteFrom("keys").where("org_id", "=", orgId).execute();
  await tx.db.updateTable("orgs").set({ uid: null, name: "", admin_emails: "[]" }).where("id", "=", orgId).execute();
  await startJob(tx, org, "delete_org", { webhookIds });
  await audit(tx, org, "org.deleted", org.uid ?? "");
}

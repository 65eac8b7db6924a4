import type { AuditEntry } from "../../protocol/api/activity.js";
import type { Page } from "../../protocol/api/common.js";
import { formatMillis } from "../../protocol/time.js";
import { type PageQuery, pageById } from "./paging.js";
import type { Transaction } from "./transaction.js";

/** Notes a change in its own transaction. Only the names of fields are kept, since values may be secret. */
export async function audit(
  tx: Transaction,
  org: { id: number; uid: string | null } | null,
  action: string,
  target: string | { public_id: string; name: string },
  fields: string[] = [],
): Promise<void> {
  const actor = { actor_key_id: tx.actor?.keyId ?? null, actor_name: tx.actor?.name ?? "Inturn" };
  const entry = {
    at: tx.now,
    org_id: org?.id ?? null,
    org: org?.uid ?? null,
    action,
    ...(typeof target === "string" ? { target } : { target: target.public_id, target_name: target.name }),
    fields: JSON.stringify(fields),
  };
  await tx.db
    .insertInto("audit")
    .values({ ...entry, ...actor })
    .execute();
}

export async function listAuditLog(
  tx: Transaction,
  query: PageQuery & { orgId: number | undefined; target?: string | undefined },
): Promise<Page<AuditEntry>> {
  const page = pageById("audit", query);
  let found = tx.db
    .selectFrom("audit")
    .selectAll()
    .where("id", "<", page.before)
    .orderBy("id", "desc")
    .limit(page.fetch);
  if (query.orgId !== undefined) found = found.where("org_id", "=", query.orgId);
  if (query.target !== undefined) found = found.where("target", "=", query.target);
  return page.of(await found.execute(), (row) => ({
    id: String(row.id),
    at: formatMillis(row.at),
    org: row.org,
    actor: { key_id: row.actor_key_id, name: row.actor_name },
    action: row.action,
    target: row.target,
    target_name: row.target_name,
    fields: JSON.parse(row.fields),
  }));
}

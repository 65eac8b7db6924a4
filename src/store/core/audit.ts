import { sql } from "kysely";
import type { AuditEntry } from "../../protocol/api/activity.js";
import type { Page } from "../../protocol/api/common.js";
import { LIMITS } from "../../protocol/limits.js";
import { Problem } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { bulkInsert } from "./bulk.js";
import { type PageQuery, pageById } from "./paging.js";
import type { Transaction } from "./transaction.js";

type Entry = [
  org: { id: number; uid: string | null } | null,
  action: string,
  target: string | { public_id: string; name: string },
  fields?: string[],
];

const DAY_MS = 86_400_000;
/** Each ends something that an earlier entry made, so they are bounded already, and must work in an emergency. */
const NEVER_REFUSED = new Set(["key.revoked", "sessions.ended", "secret.revoked", "webhook.deleted"]);

export const insertAuditRows = bulkInsert("audit", [
  "at",
  "org_id",
  "org",
  "actor_key_id",
  "actor_name",
  "by_org",
  "action",
  "target",
  "target_name",
  "fields",
]);

/** Only the names of fields are kept, since values may be secret. */
export function auditRow(
  { now, actor }: Pick<Transaction, "now" | "actor">,
  ...[org, action, target, fields = []]: Entry
) {
  return {
    at: now,
    org_id: org?.id ?? null,
    org: org?.uid ?? null,
    actor_key_id: actor?.keyId ?? null,
    actor_name: actor?.name ?? "Inturn",
    by_org: actor?.isOfOrg ? (1 as const) : (0 as const),
    action,
    ...(typeof target === "string"
      ? { target, target_name: null }
      : { target: target.public_id, target_name: target.name }),
    fields: JSON.stringify(fields),
  };
}

/** The log is bounded by refusing changes. Dropping entries instead would let an intruder flush out their own traces. */
export async function requireRoomInAuditLog(tx: Transaction, orgId: number): Promise<void> {
  if (!tx.actor?.isOfOrg) return;
  const oldest = await tx.db
    .selectFrom("audit")
    .select("at")
    .where("org_id", "=", orgId)
    // A literal, since only then is the partial index used.
    .where("by_org", "=", sql.lit(1 as const))
    .where("at", ">", tx.now - DAY_MS)
    .orderBy("at", "desc")
    .offset(LIMITS.changesPerDay - 1)
    .limit(1)
    .executeTakeFirst();
  if (!oldest) return;
  throw new Problem(
    "rate_limited",
    `An org may make ${LIMITS.changesPerDay} changes in 24 hours. Try again at ${formatMillis(oldest.at + DAY_MS)}.`,
  );
}

/** Notes a change in its own transaction. */
export async function audit(tx: Transaction, ...entry: Entry): Promise<void> {
  const [org, action] = entry;
  if (org && !NEVER_REFUSED.has(action)) await requireRoomInAuditLog(tx, org.id);
  await tx.db
    .insertInto("audit")
    .values(auditRow(tx, ...entry))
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

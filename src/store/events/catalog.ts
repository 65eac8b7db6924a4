import { sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import { type Declaration, declarationText } from "../../protocol/declaration.js";
import { LIMITS } from "../../protocol/limits.js";
import { NOTICE_DESCRIPTIONS, type NoticeType } from "../../protocol/notices.js";
import { matchesPattern } from "../../protocol/patterns.js";
import { Problem } from "../../protocol/problem.js";
import { audit, auditRow, insertAuditRows } from "../core/audit.js";
import { bulkInsert } from "../core/bulk.js";
import { DEFAULT_PAGE_SIZE, decodeCursor, encodeCursor, type PageQuery, takeFitting } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { freshVersion, isIn, type Transaction } from "../core/transaction.js";

const ORGS_PER_STEP = 2000;
/** A literal, since only then is the index of declared types used. */
const DECLARED = sql.lit(1 as const);

const DECLARED_COLUMNS = ["declared", "deprecated", "description", "schema", "schema_version", "example"] as const;
const saveTypes = bulkInsert(
  "event_types",
  ["name", ...DECLARED_COLUMNS],
  `on conflict (name) do update set ${DECLARED_COLUMNS.map((column) => `${column} = excluded.${column}`)}`,
);

/** The first names that an org sees, after one name and before another. It reads no other org's types. */
async function visibleNames(tx: Transaction, orgId: number | undefined, after: string, before: string, limit: number) {
  const all = tx.db.selectFrom("event_types").select("name").where("name", ">", after).where("name", "<", before);
  if (orgId === undefined) return (await all.orderBy("name").limit(limit).execute()).map((row) => row.name);
  const declared = await all.where("declared", "=", DECLARED).orderBy("name").limit(limit).execute();
  const learned = await tx.db
    .selectFrom("org_types")
    .select("name")
    .where("org_id", "=", orgId)
    .where("name", ">", after)
    .where("name", "<", before)
    .orderBy("name")
    .limit(limit)
    .execute();
  return [...new Set([...declared, ...learned].map((row) => row.name))].sort().slice(0, limit);
}

/** Sorts after every character of a type. */
const PAST_ALL = "~";

/** The types that an org knows of and a pattern matches. */
async function matchingTypes(tx: Transaction, orgId: number, pattern: string, limit: number): Promise<string[]> {
  if (!pattern.endsWith("*")) return (await findNamed(tx, orgId, [pattern])).map((row) => row.name);
  const prefix = pattern.slice(0, -1);
  return visibleNames(tx, orgId, prefix, prefix + PAST_ALL, limit);
}

function findNamed(tx: Transaction, orgId: number, names: string[]) {
  const isLearned = sql<boolean>`exists (select 1 from org_types where org_id = ${orgId} and name = event_types.name)`;
  return tx.db
    .selectFrom("event_types")
    .select(["name", "deprecated"])
    .where(isIn(tx, "name", names))
    .where((eb) => eb.or([eb("declared", "=", 1), isLearned]))
    .execute();
}

export async function patternWarnings(tx: Transaction, orgId: number, patterns: readonly string[]): Promise<string[]> {
  const isBuiltIn = (pattern: string) =>
    pattern === "*" || Object.keys(NOTICE_DESCRIPTIONS).some((type) => matchesPattern(pattern, type));
  const doubtful = [...new Set(patterns)].filter((pattern) => !isBuiltIn(pattern));
  const named = await findNamed(tx, orgId, doubtful);
  const warnings: string[] = [];
  for (const pattern of doubtful) {
    const type = named.find(({ name }) => name === pattern);
    if (type?.deprecated) warnings.push(`The type ${pattern} is deprecated. See the catalog for what to use instead.`);
    if (type || (pattern.endsWith("*") && (await matchingTypes(tx, orgId, pattern, 1)).length > 0)) continue;
    warnings.push(
      `The pattern ${pattern} matches no event type that is known yet. Check its spelling and letter case.`,
    );
  }
  return warnings;
}

function entryText({ name, description, deprecated, schema, example }: Row<"event_types">): string {
  const builtIn = Object.hasOwn(NOTICE_DESCRIPTIONS, name) ? NOTICE_DESCRIPTIONS[name as NoticeType] : null;
  return declarationText({ name, description: description ?? builtIn, deprecated: deprecated === 1, schema, example });
}

/** Gives a page whose items are JSON texts. */
export async function listEventTypes(
  tx: Transaction,
  query: PageQuery & { orgId: number | undefined },
): Promise<Page<string>> {
  const { cursor, limit = DEFAULT_PAGE_SIZE } = query;
  const after = cursor === undefined ? "" : decodeCursor(cursor, "types", "string")[0];
  const names = await visibleNames(tx, query.orgId, after, PAST_ALL, limit + 1);
  if (names.length === 0) return { data: [], next_cursor: null, has_more: false };
  const named = (wanted: string[]) =>
    tx.db
      .selectFrom("event_types")
      .where(isIn(tx, "name", wanted))
      .orderBy("name");
  const size = sql<number>`coalesce(octet_length(schema), 0) + coalesce(octet_length(example), 0) + coalesce(octet_length(description), 0)`;
  const sized = await named(names.slice(0, limit))
    .select(["name", size.as("size")])
    .execute();
  const fitting = takeFitting(sized, LIMITS.pageBytes, (row) => row.size).map((row) => row.name);
  const rows = await named(fitting).selectAll().execute();
  const last = fitting.length < sized.length ? fitting.at(-1) : names.length > limit ? names[limit - 1] : undefined;
  return { data: rows.map(entryText), next_cursor: last ? encodeCursor("types", last) : null, has_more: !!last };
}

/** Tells publishers to look again. It also makes changes to the catalog wait for each other. */
async function touchCatalog(tx: Transaction): Promise<void> {
  await tx.db.updateTable("meta").set({ catalog_version: freshVersion() }).execute();
}

/** Stores declarations that have been checked. Those that are as before leave no trace, as most in a deploy are. */
export async function declareEventTypes(tx: Transaction, declarations: Declaration[]): Promise<void> {
  if (declarations.length === 0) return;
  const names = declarations.map(({ name }) => name);
  const rows = await tx.db
    .selectFrom("event_types")
    .selectAll()
    .where(isIn(tx, "name", names))
    .execute();
  const stored = new Map(rows.map((row) => [row.name, row]));
  const changed = declarations.flatMap((declaration): Row<"event_types">[] => {
    const before = stored.get(declaration.name);
    const row = {
      ...declaration,
      declared: 1 as const,
      deprecated: declaration.deprecated ? (1 as const) : (0 as const),
      schema_version: before?.schema === declaration.schema ? before.schema_version : freshVersion(),
    };
    return before?.declared && entryText(before) === entryText(row) ? [] : [row];
  });
  if (changed.length === 0) return;
  await touchCatalog(tx);
  await tx.write([
    saveTypes(changed.sort((a, b) => (a.name < b.name ? -1 : 1))),
    insertAuditRows(changed.map(({ name }) => auditRow(tx, null, "event_type.declared", name))),
  ]);
}

/** One step of taking a type out of every catalog. False if there is more to do. */
export async function deleteEventType(tx: Transaction, name: string): Promise<boolean> {
  const some = tx.db.selectFrom("org_types").select("org_id").where("name", "=", name).limit(ORGS_PER_STEP);
  const gone = await tx.db
    .deleteFrom("org_types")
    .where("name", "=", name)
    .where("org_id", "in", some)
    .returning("org_id")
    .execute();
  if (gone.length === ORGS_PER_STEP) return false;
  await touchCatalog(tx);
  const found = await tx.db.deleteFrom("event_types").where("name", "=", name).returning("name").executeTakeFirst();
  if (!found) throw new Problem("not_found", "There is no such event type. Check its spelling and letter case.");
  await audit(tx, null, "event_type.deleted", name);
  return true;
}

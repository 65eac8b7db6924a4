import { type SqlBool, sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import type { CatalogEntry } from "../../protocol/api/events.js";
import { LIMITS } from "../../protocol/limits.js";
import { NOTICE_DESCRIPTIONS, type NoticeType } from "../../protocol/notices.js";
import { matchesPattern } from "../../protocol/patterns.js";
import type { DataCheck } from "../../rules/event-schema.js";
import { audit } from "../core/audit.js";
import { bulkInsert } from "../core/bulk.js";
import { DEFAULT_PAGE_SIZE, decodeCursor, encodeCursor, type PageQuery } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { freshVersion, isIn, type Transaction } from "../core/transaction.js";

const MOST_REMEMBERED = 100_000;

const insertTypes = bulkInsert("event_types", ["name", "declared"], "on conflict do nothing");
const insertOrgTypes = bulkInsert("org_types", ["org_id", "name"], "on conflict do nothing");

/** Ajv is loaded only where a schema is declared: it is a good part of a worker's memory. */
const loadCompiler = async () => (await import("../../rules/event-schema.js")).compileEventSchema;

export async function readSchemaChecks(tx: Transaction, version: number): Promise<Map<string, DataCheck>> {
  if (tx.schemas.version === version) return tx.schemas.checks;
  const declared = await tx.db
    .selectFrom("event_types")
    .select(["name", "schema"])
    .where("schema", "is not", null)
    .execute();
  const checks = new Map<string, DataCheck>();
  if (declared.length > 0) {
    const compileEventSchema = await loadCompiler();
    for (const { name, schema } of declared) {
      // Compiled at first use, so that a change to a large catalog does not hold up publishing.
      let check: DataCheck | undefined;
      checks.set(name, (data, field) => {
        check ??= compileEventSchema(name, JSON.parse(schema ?? "true"));
        check(data, field);
      });
    }
  }
  Object.assign(tx.schemas, { version, checks });
  return checks;
}

export async function learnTypes(tx: Transaction, events: readonly { orgId: number; type: string }[]): Promise<void> {
  const unseen = new Map<string, Row<"org_types">>();
  for (const { orgId, type } of events) {
    const key = `${orgId} ${type}`;
    if (!tx.learnedTypes.has(key)) unseen.set(key, { org_id: orgId, name: type });
  }
  if (unseen.size === 0) return;

  const names = [...new Set([...unseen.values()].map((row) => row.name))];
  const known = await tx.db
    .selectFrom("event_types")
    .select("name")
    .where(isIn(tx, "name", names))
    .execute();
  const listed = new Set(known.map((row) => row.name));
  let added: string[] = [];
  if (listed.size < names.length) {
    const { count } = await tx.db
      .selectFrom("event_types")
      .select((eb) => eb.fn.countAll<number>().as("count"))
      .where("declared", "=", 0)
      .executeTakeFirstOrThrow();
    // Sorted, so that two transactions take the same rows in the same order.
    added = names
      .filter((name) => !listed.has(name))
      .slice(0, Math.max(0, LIMITS.learnedTypes - count))
      .sort();
    for (const name of added) listed.add(name);
  }
  await tx.write([
    insertTypes(added.map((name) => ({ name, declared: 0 }))),
    insertOrgTypes([...unseen.values()].filter((row) => listed.has(row.name))),
  ]);
  tx.afterCommit.push(() => {
    if (tx.learnedTypes.size > MOST_REMEMBERED) tx.learnedTypes.clear();
    for (const key of unseen.keys()) tx.learnedTypes.add(key);
  });
}

function visibleTypes(tx: Transaction, orgId: number | undefined) {
  const all = tx.db.selectFrom("event_types");
  if (orgId === undefined) return all;
  return all.where(sql<SqlBool>`(declared = 1 or name in (select name from org_types where org_id = ${orgId}))`);
}

/** The types that an org knows of and a pattern matches. */
export async function matchingTypes(tx: Transaction, orgId: number, pattern: string, limit: number): Promise<string[]> {
  const names = visibleTypes(tx, orgId).select("name").limit(limit);
  const prefix = pattern.slice(0, -1);
  const matching = pattern.endsWith("*")
    ? names.where("name", ">", prefix).where("name", "<", `${prefix}~`)
    : names.where("name", "=", pattern);
  return (await matching.execute()).map((row) => row.name);
}

export async function patternWarnings(tx: Transaction, orgId: number, patterns: readonly string[]): Promise<string[]> {
  const warnings: string[] = [];
  for (const pattern of new Set(patterns)) {
    if (pattern === "*" || Object.keys(NOTICE_DESCRIPTIONS).some((type) => matchesPattern(pattern, type))) continue;
    if ((await matchingTypes(tx, orgId, pattern, 1)).length === 0) {
      warnings.push(
        `The pattern ${pattern} matches no event type that is known yet. Check its spelling and letter case.`,
      );
    }
  }
  return warnings;
}

function toEntry({ name, description, schema, example }: Row<"event_types">): CatalogEntry {
  return {
    name,
    description:
      description ?? (Object.hasOwn(NOTICE_DESCRIPTIONS, name) ? NOTICE_DESCRIPTIONS[name as NoticeType] : null),
    schema: JSON.parse(schema ?? "null"),
    example: JSON.parse(example ?? "null"),
  };
}

export async function listEventTypes(
  tx: Transaction,
  query: PageQuery & { orgId: number | undefined },
): Promise<Page<CatalogEntry>> {
  const { cursor, limit = DEFAULT_PAGE_SIZE } = query;
  const after = cursor === undefined ? "" : decodeCursor(cursor, "types", "string")[0];
  const rows = await visibleTypes(tx, query.orgId)
    .selectAll()
    .where("name", ">", after)
    .orderBy("name")
    .limit(limit + 1)
    .execute();
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    data: rows.slice(0, limit).map(toEntry),
    next_cursor: last ? encodeCursor("types", last.name) : null,
    has_more: !!last,
  };
}

export async function declareEventType(
  tx: Transaction,
  entry: Partial<CatalogEntry> & { name: string },
): Promise<CatalogEntry> {
  const asText = (value: unknown) => (value === undefined || value === null ? null : JSON.stringify(value));
  const row = {
    name: entry.name,
    declared: 1 as const,
    description: entry.description ?? null,
    schema: asText(entry.schema),
    example: asText(entry.example),
  };
  if (row.schema !== null) {
    const check = (await loadCompiler())(row.name, JSON.parse(row.schema));
    if (row.example !== null) check(row.example, "example");
  }
  await tx.db.updateTable("meta").set({ catalog_version: freshVersion() }).execute();
  await tx.db
    .insertInto("event_types")
    .values(row)
    .onConflict((conflict) => conflict.column("name").doUpdateSet(row))
    .execute();
  await audit(tx, null, "event_type.declared", row.name);
  return toEntry(row);
}

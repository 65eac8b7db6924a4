import type Sqlite from "better-sqlite3";
import type { Bulk, BulkStatement } from "../core/bulk.js";

const compiled = new WeakMap<BulkStatement, { text: string; fields: string[] }>();

function toSql({ kind, table, columns, keys, onConflict }: BulkStatement): string {
  const equal = (names: readonly string[]) => names.map((name) => `${name} = ?`);
  if (kind === "insert")
    return `insert into ${table} (${columns.join()}) values (${columns.map(() => "?").join()}) ${onConflict}`;
  const where = `where ${equal(keys).join(" and ")}`;
  return kind === "delete" ? `delete from ${table} ${where}` : `update ${table} set ${equal(columns).join()} ${where}`;
}

/** Runs one prepared statement for each row, which in SQLite costs no round trip. */
export function writeAll(prepare: (text: string) => Sqlite.Statement, bulks: Bulk[]): void {
  for (const { statement, rows } of bulks) {
    if (rows.length === 0) continue;
    const known = compiled.get(statement) ?? {
      text: toSql(statement),
      fields: [...statement.columns, ...statement.keys],
    };
    compiled.set(statement, known);
    const prepared = prepare(known.text);
    for (const row of rows) prepared.run(...known.fields.map((field) => (row as Record<string, unknown>)[field]));
  }
}

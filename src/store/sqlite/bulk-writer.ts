import type Sqlite from "better-sqlite3";
import type { Bulk, BulkStatement } from "../bulk.js";

// A row that goes into a table ordered by webhook, type or object dirties a page of its own, and each commit writes
// every dirty page. So a publish only appends such rows to `unfiled`, and they are filed later, many to a page.
export const UNFILED_TABLE =
  "create table unfiled (id integer primary key, statement text not null, rows text not null);";

/** Past this many, filing would hold up the writer for too long. */
const MOST_UNFILED_ROWS = 20_000;

function toSql({ kind, table, columns, keys, onConflict }: BulkStatement): string {
  const equal = (names: readonly string[]) => names.map((name) => `${name} = ?`);
  if (kind === "insert")
    return `insert into ${table} (${columns.join()}) values (${columns.map(() => "?").join()}) ${onConflict}`;
  const where = `where ${equal(keys).join(" and ")}`;
  return kind === "delete" ? `delete from ${table} ${where}` : `update ${table} set ${equal(columns).join()} ${where}`;
}

export class BulkWriter {
  readonly #compiled = new Map<BulkStatement, { text: string; fields: string[] }>();
  #unfiledRows = 0;

  constructor(private readonly prepare: (text: string) => Sqlite.Statement) {}

  write(now: Bulk[], later: Bulk[]): void {
    for (const bulk of now) this.#run(...this.#compile(bulk));
    for (const bulk of later) {
      if (bulk.rows.length === 0) continue;
      const [text, rows] = this.#compile(bulk);
      this.prepare("insert into unfiled (statement, rows) values (?, ?)").run(text, JSON.stringify(rows));
      this.#unfiledRows += rows.length;
    }
    if (this.#unfiledRows > MOST_UNFILED_ROWS) this.file();
  }

  hasUnfiled(): boolean {
    return this.prepare("select 1 from unfiled limit 1").get() !== undefined;
  }

  file(): void {
    const unfiled = this.prepare("select statement, rows from unfiled order by id").all() as {
      statement: string;
      rows: string;
    }[];
    if (unfiled.length === 0) return;
    for (const { statement, rows } of unfiled) this.#run(statement, JSON.parse(rows));
    this.prepare("delete from unfiled").run();
    // The feed is read only up to its floor, so a reader never passes an event that the index does not have yet.
    this.prepare(
      "update meta set feed_floor = max(feed_floor, coalesce((select max(created_at) from events), 0))",
    ).run();
    this.#unfiledRows = 0;
  }

  #compile({ statement, rows }: Bulk): [text: string, rows: unknown[][]] {
    let compiled = this.#compiled.get(statement);
    if (!compiled) {
      compiled = { text: toSql(statement), fields: [...statement.columns, ...statement.keys] };
      this.#compiled.set(statement, compiled);
    }
    const { text, fields } = compiled;
    return [text, rows.map((row) => fields.map((field) => (row as Record<string, unknown>)[field]))];
  }

  #run(text: string, rows: unknown[][]): void {
    if (rows.length === 0) return;
    const statement = this.prepare(text);
    for (const row of rows) statement.run(...row);
  }
}

import type Sqlite from "better-sqlite3";
import type { BulkStatement } from "../core/bulk.js";
import { connectionOn } from "../postgres/connection.js";
import type { Query } from "../postgres/pool.js";
import { refuseBackup } from "../sqlite/backup-mark.js";

const BATCH_ROWS = 5000;
const BATCH_CHARACTERS = 4_000_000;

export type OnProgress = (table: string, copied: number, total: number) => void;

function* batchesOf(rows: Iterable<object>): Generator<object[]> {
  let batch: object[] = [];
  let characters = 0;
  for (const row of rows) {
    batch.push(row);
    for (const value of Object.values(row)) if (typeof value === "string") characters += value.length;
    if (batch.length < BATCH_ROWS && characters < BATCH_CHARACTERS) continue;
    yield batch;
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Copies every row and counter into a schema that has just been made. Gives the number of rows. */
export async function copyToPostgres(source: Sqlite.Database, query: Query, onProgress: OnProgress): Promise<number> {
  refuseBackup(source);
  const { write } = connectionOn(query);
  const tables = source
    .prepare("select name from sqlite_schema where type = 'table' and name not like 'sqlite%'")
    .pluck()
    .all() as BulkStatement["table"][];
  const count = (table: string) => source.prepare(`select count(*) from ${table}`).pluck().get() as number;
  const total = tables.reduce((sum, table) => sum + count(table), 0);

  // A new schema starts with these rows of its own.
  await query("delete from meta; delete from orgs");
  let copied = 0;
  for (const table of tables) {
    const everything = source.prepare<[], object>(`select * from ${table}`);
    const columns = everything.columns().map((column) => column.name);
    const statement: BulkStatement = { kind: "insert", table, columns, keys: [], onConflict: "" };
    for (const rows of batchesOf(everything.iterate())) {
      await write([{ statement, rows }]);
      copied += rows.length;
      onProgress(table, copied, total);
    }
  }

  // These also count rows that were deleted, whose ids must not come back.
  const counters = source.prepare<[], { name: string; seq: number }>(
    "select name, seq from sqlite_sequence where seq > 0",
  );
  for (const { name, seq } of counters.all())
    await query("select setval(pg_get_serial_sequence($1, 'id'), $2)", [name, seq]);
  return copied;
}

import type Sqlite from "better-sqlite3";
import type { Bulk } from "../bulk.js";
import { type Batch, foldUpdates, toBatch } from "./batches.js";

// A row that goes into a table ordered by webhook, type or object dirties a page of its own, and each commit writes
// every dirty page. So publishing and recording only append such rows to `unfiled`, and they are filed later, many to
// a page. An entry's id exceeds the one before by its number of rows, so the ids tell how many rows wait.
export const UNFILED_TABLE =
  "create table unfiled (id integer primary key, statement text not null, rows text not null);";

/** Past this many, filing would hold up the writer for too long. */
const MOST_UNFILED_ROWS = 20_000;
/** Writes this small show a light load, at which it matters more that no publish waits long. They file a few rows each. */
const FEW_ROWS = 40;

export class BulkWriter {
  isLoadLight = false;

  constructor(private readonly prepare: (text: string) => Sqlite.Statement) {}

  write(now: Bulk[], later: Bulk[]): void {
    for (const bulk of now) this.#run(toBatch(bulk));
    let added = 0;
    let lastId = 0;
    for (const { text, rows } of later.map(toBatch)) {
      if (rows.length === 0) continue;
      const log = this.prepare("insert into unfiled select coalesce(max(id), 0) + ?, ?, ? from unfiled");
      lastId = Number(log.run(rows.length, text, JSON.stringify(rows)).lastInsertRowid);
      added += rows.length;
    }
    if (added === 0) return;
    this.isLoadLight = added <= FEW_ROWS;
    const firstId = this.#firstId() ?? 0;
    if (lastId - firstId > MOST_UNFILED_ROWS) this.file();
    else if (this.isLoadLight && lastId - firstId >= FEW_ROWS) this.file(firstId + 2 * FEW_ROWS);
  }

  hasUnfiled(): boolean {
    return this.#firstId() !== null;
  }

  file(throughId = Number.MAX_SAFE_INTEGER): void {
    const entries = this.prepare("select statement, rows from unfiled where id <= ? order by id").all(throughId) as {
      statement: string;
      rows: string;
    }[];
    if (entries.length === 0) return;
    const batches = entries.map(({ statement, rows }): Batch => ({ text: statement, rows: JSON.parse(rows) }));
    for (const batch of foldUpdates(batches)) this.#run(batch);
    this.prepare("delete from unfiled where id <= ?").run(throughId);
    // The feed is read only up to its floor, so a reader never passes an event that the index does not have yet.
    this.prepare(
      `update meta set feed_floor = (select max(created_at) from events)
      where feed_floor < (select max(created_at) from events) and not exists (select 1 from unfiled)`,
    ).run();
  }

  #firstId(): number | null {
    return this.prepare("select min(id) from unfiled").pluck().get() as number | null;
  }

  #run({ text, rows }: Batch): void {
    if (rows.length === 0) return;
    const statement = this.prepare(text);
    for (const row of rows) statement.run(...row);
  }
}

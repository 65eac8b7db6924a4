import type { Row, Tables } from "./tables.js";

/** A statement that is run for many rows at once. Each database has its own quickest way to do that. */
export interface BulkStatement {
  kind: "insert" | "update" | "delete";
  table: keyof Tables;
  /** The columns that are inserted or set. */
  columns: readonly string[];
  /** The columns that find the row to update or delete. */
  keys: readonly string[];
  onConflict: string;
}

export interface Bulk {
  statement: BulkStatement;
  rows: readonly object[];
}

/** The tables whose rows nearly every commit reads and changes, with the column that finds a row. */
export const HOT_KEYS = { orgs: "id", queues: "webhook_id" } as const;

/** The words in which the two databases' bulk reads differ. */
export interface ReadWords {
  /** What follows `from` for the rows that have the ids. With `lock`, those that another has locked are left out. */
  rowsOf(table: keyof typeof HOT_KEYS, lock?: "lock"): string;
}

/** A read by ids that nearly every commit makes. It is plain text, since building a query takes longer than running it. */
export type BulkRead<Found> = ((words: ReadWords) => string) & { found?: Found };

/** Gives each read's text in one database's words. */
export function readTexts(words: ReadWords): (read: BulkRead<unknown>) => string {
  const texts = new Map<BulkRead<unknown>, string>();
  return (read) => texts.get(read) ?? (texts.set(read, read(words)).get(read) as string);
}

type Column<Table extends keyof Tables> = keyof Row<Table> & string;

function withRows<Fields extends object>(statement: BulkStatement) {
  return (rows: readonly Fields[]): Bulk => ({ statement, rows });
}

export function bulkInsert<T extends keyof Tables, C extends Column<T>>(table: T, columns: C[], onConflict = "") {
  return withRows<Pick<Row<T>, C>>({ kind: "insert", table, columns, keys: [], onConflict });
}

export function bulkUpdate<T extends keyof Tables, K extends Column<T>, C extends Column<T>>(
  table: T,
  keys: K[],
  columns: C[],
) {
  return withRows<Pick<Row<T>, K | C>>({ kind: "update", table, columns, keys, onConflict: "" });
}

export function bulkDelete<T extends keyof Tables, K extends Column<T>>(table: T, keys: K[]) {
  return withRows<Pick<Row<T>, K>>({ kind: "delete", table, columns: [], keys, onConflict: "" });
}

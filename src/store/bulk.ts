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

import type { Bulk, BulkStatement } from "../bulk.js";

/** A statement's text, and its parameters for each run. */
export interface Batch {
  text: string;
  rows: unknown[][];
}

const compiled = new WeakMap<BulkStatement, { text: string; fields: string[] }>();
/** Only the statements that this thread has used. Others, as after a restart, are run as they stand. */
const statementsByText = new Map<string, BulkStatement>();

function toSql({ kind, table, columns, keys, onConflict }: BulkStatement): string {
  const equal = (names: readonly string[]) => names.map((name) => `${name} = ?`);
  if (kind === "insert")
    return `insert into ${table} (${columns.join()}) values (${columns.map(() => "?").join()}) ${onConflict}`;
  const where = `where ${equal(keys).join(" and ")}`;
  return kind === "delete" ? `delete from ${table} ${where}` : `update ${table} set ${equal(columns).join()} ${where}`;
}

export function toBatch({ statement, rows }: Bulk): Batch {
  let known = compiled.get(statement);
  if (!known) {
    known = { text: toSql(statement), fields: [...statement.columns, ...statement.keys] };
    compiled.set(statement, known);
    statementsByText.set(known.text, statement);
  }
  const { text, fields } = known;
  return { text, rows: rows.map((row) => fields.map((field) => (row as Record<string, unknown>)[field])) };
}

/**
 * Makes one insert of an insert and the update that follows it for the same row. Most deliveries have succeeded before
 * they are filed, and so never enter the index of those that wait.
 */
export function foldUpdates(batches: Batch[]): Batch[] {
  const statements = batches.map((batch) => statementsByText.get(batch.text));
  const update = statements.find((statement) => statement?.kind === "update");
  const insert = statements.find((statement) => statement?.kind === "insert" && statement.table === update?.table);
  if (!update || !insert || statements.includes(undefined)) return batches;

  const keyOf = (row: unknown[], places: number[]) => places.reduce((key, at) => `${key} ${row[at]}`, "");
  const keyInInsert = update.keys.map((key) => insert.columns.indexOf(key));
  const keyInUpdate = update.keys.map((_, at) => update.columns.length + at);
  const unchanged = insert.columns.filter((column) => !update.columns.includes(column));
  const unchangedPlaces = unchanged.map((column) => insert.columns.indexOf(column));

  const inserted = new Map<string, unknown[]>();
  const folded: unknown[][] = [];
  const others: Batch[] = [];
  for (const [at, { text, rows }] of batches.entries()) {
    if (statements[at] === insert) for (const row of rows) inserted.set(keyOf(row, keyInInsert), row);
    else others.push({ text, rows: statements[at] === update ? rows.filter((row) => !fold(row)) : rows });
  }

  function fold(changes: unknown[]): boolean {
    const key = keyOf(changes, keyInUpdate);
    const row = inserted.get(key);
    if (!row) return false;
    inserted.delete(key);
    changes.length -= keyInUpdate.length;
    for (const at of unchangedPlaces) changes.push(row[at]);
    folded.push(changes);
    return true;
  }

  return [
    { text: toSql({ ...insert, columns: [...update.columns, ...unchanged] }), rows: folded },
    { text: toSql(insert), rows: [...inserted.values()] },
    ...others,
  ];
}

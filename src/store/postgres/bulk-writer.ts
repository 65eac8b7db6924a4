import { type Bulk, type BulkStatement, HOT_KEYS } from "../core/bulk.js";
import { NEWEST_FIRST, SET_ERA } from "./eras.js";
import type { Query } from "./pool.js";

// Each column travels as one array, which takes both ends a fraction of the time that rows of JSON do.
//
// Rows are looked up one by one and then addressed by `ctid`. Given a join, the planner may read a whole table that
// it believes to be small, and a queue's table grows a thousandfold between two looks of autovacuum.

const TEXT_TYPE = 25;
const NULL_LENGTH = -1;

/** The binary form of `text[]`, in which nothing is escaped. */
function textArray(values: (string | null)[]): Buffer {
  const header = [1, Number(values.includes(null)), TEXT_TYPE, values.length, 1];
  const size = values.reduce((sum, value) => sum + 4 + Buffer.byteLength(value ?? ""), 4 * header.length);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const word of header) at = bytes.writeInt32BE(word, at);
  for (const value of values) {
    const length = value === null ? 0 : bytes.write(value, at + 4);
    at = bytes.writeInt32BE(value === null ? NULL_LENGTH : length, at) + length;
  }
  return bytes;
}

function columnOf(rows: Bulk["rows"], field: string): Buffer | string {
  const values = rows.map((row) => (row as Record<string, unknown>)[field] ?? null);
  if (values.some((value) => typeof value === "string")) return textArray(values as (string | null)[]);
  return `{${JSON.stringify(values).slice(1, -1)}}`;
}

function toSql({ kind, table, columns, keys, onConflict }: BulkStatement, firstParameter: number): string {
  const fields = [...columns, ...keys];
  // `coalesce` gives each parameter its column's type, and `offset` hides the arrays' length from the planner.
  const arrays = fields.map(
    (field, at) => `coalesce($${firstParameter + at}, array[(null::${table}).${field}]) as ${field}`,
  );
  const source = `(select ${fields.map((field) => `unnest(${field}) as ${field}`)}
    from (select ${arrays} offset 0) as arrays) as source`;
  if (kind === "insert") return `insert into ${table} (${columns}) select ${columns} from ${source} ${onConflict}`;
  const hasEras = table in HOT_KEYS;
  const hasKey = keys.map((key) => `${key} = source.${key}`).join(" and ");
  const place = `select ctid from ${table} where ${hasKey} ${hasEras ? NEWEST_FIRST : ""}`;
  const found = `(select source.*, (${place}) as place from ${source} offset 0) as found where ${table}.ctid = found.place`;
  if (kind === "delete") return `delete from ${table} using ${found}`;
  const changes = columns.map((column) => `${column} = found.${column}`);
  return `update ${table} set ${hasEras ? [...changes, SET_ERA] : changes} from ${found}`;
}

/** The text for a list of statements, and for each list that goes on from it. */
interface Texts {
  text?: string;
  longer: WeakMap<BulkStatement, Texts>;
}
const allTexts: Texts = { longer: new WeakMap() };

function textOf(statements: BulkStatement[]): string {
  let texts = allTexts;
  for (const statement of statements) {
    if (!texts.longer.has(statement)) texts.longer.set(statement, { longer: new WeakMap() });
    texts = texts.longer.get(statement) as Texts;
  }
  let parameter = 1;
  texts.text ??= `with ${statements.map((statement, at) => {
    const step = `step${at} as (${toSql(statement, parameter)})`;
    parameter += statement.columns.length + statement.keys.length;
    return step;
  })} select true as written`;
  return texts.text;
}

/** All in one statement, and so one round trip. */
export async function writeAll(query: Query, bulks: Bulk[]): Promise<void> {
  const filled = bulks.filter((bulk) => bulk.rows.length > 0);
  if (filled.length === 0) return;
  const statements = filled.map((bulk) => bulk.statement);
  const arrays: (Buffer | string)[] = [];
  for (const { statement, rows } of filled) {
    for (const field of [...statement.columns, ...statement.keys]) arrays.push(columnOf(rows, field));
  }
  // Part of a compound key can lead another index, which looks as good while the table is small.
  await query.ahead(textOf(statements), arrays, { prepare: statements.every(({ keys }) => keys.length < 2) });
}

import { once } from "node:events";
import { note, print, printable } from "./terminal.js";

/** A table's headings, each with the way to get its cell. */
export type Columns<Item> = Record<string, (item: Item) => unknown>;

export interface OutputOptions {
  json?: boolean;
}

interface ListView<Item> {
  columns: Columns<Item>;
  /** What to say in place of an empty table. */
  empty: string;
  toJson?: (item: Item) => string;
}

function cell(value: unknown): string {
  if (value === null || value === undefined || (Array.isArray(value) && value.length === 0)) return "-";
  if (Array.isArray(value)) return value.map(cell).join(",");
  return printable(typeof value === "object" ? JSON.stringify(value) : String(value));
}

export function cells<Item>(item: Item, columns: Columns<Item>): string[] {
  return Object.values(columns).map((read) => cell(read(item)));
}

function printAligned(rows: string[][]): void {
  const widths = rows[0]?.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  for (const row of rows) {
    print(row.map((text, column) => (column < row.length - 1 ? text.padEnd(widths?.[column] ?? 0) : text)).join("  "));
  }
}

export function printTable<Item>(items: Item[], columns: Columns<Item>): void {
  printAligned([Object.keys(columns), ...items.map((item) => cells(item, columns))]);
}

/** Waits for a slow reader, so that a long list does not gather in memory. */
export async function printPaced(line: string): Promise<void> {
  print(line);
  if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
}

/** A table, or with `--json` an array with one item on each line. */
export async function printList<Item>(
  items: AsyncIterable<Item>,
  { columns, empty, toJson = JSON.stringify }: ListView<Item>,
  { json }: OutputOptions,
): Promise<void> {
  const rows = [Object.keys(columns)];
  let heldLine: string | undefined;
  for await (const item of items) {
    if (json) {
      await printPaced(heldLine === undefined ? "[" : `${heldLine},`);
      heldLine = toJson(item);
    } else rows.push(cells(item, columns));
  }
  if (json) print(...(heldLine === undefined ? ["[]"] : [heldLine, "]"]));
  else if (rows.length === 1) note(empty);
  else printAligned(rows);
}

/** One field on each line, leaving out those that are not set; or with `--json` the object as it is. */
export function printRecord(record: object, { json }: OutputOptions): void {
  const { warnings = [], ...fields } = record as { warnings?: string[] };
  const set = Object.entries(fields).filter(([, value]) => value !== null);
  if (json) print(JSON.stringify(record));
  else printAligned(set.map(([name, value]) => [name, cell(value)]));
  note(...warnings.map((warning) => `warning: ${warning}`));
}

/** A sentence for people, or with `--json` the record that it sums up. */
export function printOutcome(sentence: string, record: object, { json }: OutputOptions): void {
  print(json ? JSON.stringify(record) : sentence);
}

/** The first `limit` items. Says so if there are more. */
export async function* atMost<Item>(limit: number, items: AsyncIterable<Item>): AsyncGenerator<Item> {
  let count = 0;
  for await (const item of items) {
    if (count++ === limit) return note(`Showing ${limit} of more. Raise --limit, or pass --all.`);
    yield item;
  }
}

import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { describeFailure } from "../failure.js";
import { parseLine } from "../json-lines.js";
import { readCsv } from "./read-csv.js";
import { type Remark, remark, type Source, type SourceRow } from "./source.js";
import { type ColumnOptions, fieldsOfColumns, readTableRow } from "./table.js";

const FORMATS =
  "`inturn import` reads JSON Lines, a JSON array, and CSV with a `url` heading (or --column url=HEADING), in UTF-8.";

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`The file is not UTF-8 text. ${FORMATS}`);
  }
}

function readJsonArray(text: string): (SourceRow | Remark)[] {
  let items: unknown[];
  try {
    items = JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may hold a secret.
    const position = /position (\d+)/.exec(describeFailure(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new Error(`The file starts as a JSON array, but is not valid JSON${where}. ${FORMATS}`);
  }
  return items.map((value, at) => {
    const origin = { line: at + 1, place: `Item ${at + 1}` };
    return isObject(value) ? { ...origin, value } : remark(origin, "It is not an object. Remove it.");
  });
}

/** Undefined unless at least half of the lines are objects, so that another format is not reported line by line. */
function readJsonLines(lines: string[]): (SourceRow | Remark)[] | undefined {
  const rows = lines.flatMap((line, at) => parseLine(line, at + 1) ?? []);
  return rows.filter((row) => "value" in row).length * 2 >= rows.length ? rows : undefined;
}

/** Objects none of which has a `kind` are the rows of a table, as `json_agg` or `sqlite3 -json` writes them. */
function fromJson(read: (SourceRow | Remark)[], options: ColumnOptions): Source | undefined {
  const rows = read.filter((row) => "value" in row);
  const source: Source = { rows, problems: read.filter((row) => "problem" in row) };
  if (rows.length === 0 || rows.some(({ value }) => "kind" in value)) return source;
  const headings = [...new Set(rows.flatMap(({ value }) => Object.keys(value)))];
  if (!headings.some((heading) => /url/i.test(heading)) && !options.column?.url) return undefined;
  const fields = fieldsOfColumns(headings, options);
  source.rows = rows.flatMap((row) => {
    const cells = headings.map((heading) => (Object.hasOwn(row.value, heading) ? row.value[heading] : null));
    try {
      return { ...row, value: readTableRow(fields, cells) };
    } catch (error) {
      source.problems.push(remark(row, describeFailure(error)));
      return [];
    }
  });
  return source;
}

/** Reads a file, or standard input for `-`. Its content says which format it has. */
export async function readImportFile(path: string, options: ColumnOptions): Promise<Source> {
  const text = decode(await (path === "-" ? buffer(process.stdin) : readFile(path)));
  if (text.trim() === "") throw new Error("The file is empty. Check the export that made it.");
  const lines = text.split(/\r\n|\n|\r/);
  const json = /^\s*\[\s*[{\]]/.test(text) ? readJsonArray(text) : readJsonLines(lines);
  const source = json ? fromJson(json, options) : readCsv(lines, options);
  if (!source) throw new Error(`The file's format is not known. ${FORMATS}`);
  return source;
}

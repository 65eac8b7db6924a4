import { CsvError, type Info, parse } from "csv-parse/sync";
import { describeFailure } from "../failure.js";
import type { Source } from "./source.js";
import { type ColumnOptions, fieldsOfColumns, plainHeading, readTableRow } from "./table.js";

const DELIMITERS = [",", ";", "\t", "|"];
/** How far down a title or notes may push the headings. */
const MOST_LINES_ABOVE = 20;

/** Quotes inside a cell are taken as they are, since `mysql` writes JSON so. */
const RELAXED = { trim: true, relax_quotes: true, relax_column_count: true };

/** The headings are the first line that, split at one of the delimiters, has the column of URLs. */
function findHeadings(lines: string[], urlHeading: string) {
  for (const [at, line] of lines.slice(0, MOST_LINES_ABOVE).entries()) {
    for (const delimiter of DELIMITERS) {
      const [cells = []] = parse(line, { ...RELAXED, delimiter, skip_records_with_error: true });
      if (cells.length > 1 && cells.map(plainHeading).includes(plainHeading(urlHeading)))
        return { line: at + 1, delimiter, cells };
    }
  }
  return undefined;
}

/** Each record with the line that it starts on. */
function parseRecords(lines: string[], delimiter: string, afterLine: number) {
  const records: { line: number; record: string[] }[] = [];
  let line = afterLine + 1;
  const keep = (record: string[], info: Pick<Info, "lines">) => {
    records.push({ line, record });
    line = afterLine + info.lines + 1;
    return null;
  };
  try {
    parse(lines.slice(afterLine).join("\n"), { ...RELAXED, delimiter, on_record: keep });
    return records;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // The parser's own message quotes the cell, which may be a secret.
    throw new Error(
      `Line ${line} has a stray or unclosed quote. Put quotes around the whole cell, and double those inside it.`,
    );
  }
}

/** Undefined if there is no row of headings. */
export function readCsv(lines: string[], options: ColumnOptions): Source | undefined {
  const headings = findHeadings(lines, options.column?.url ?? "url");
  if (!headings) return undefined;
  const fields = fieldsOfColumns(headings.cells, options);
  const width = headings.cells.findLastIndex((heading) => heading !== "") + 1;
  const source: Source = { rows: [], problems: [] };
  for (const { line, record } of parseRecords(lines, headings.delimiter, headings.line)) {
    if (record.every((cell) => cell === "")) continue;
    try {
      if (record.length < width || record.some((cell, at) => cell !== "" && !headings.cells[at])) {
        throw new Error(
          `Its cells do not line up with the ${width} headings. Put quotes around a cell that holds ${JSON.stringify(headings.delimiter)}, and remove what is no row.`,
        );
      }
      source.rows.push({ line, value: readTableRow(fields, record) });
    } catch (error) {
      source.problems.push({ line, problem: describeFailure(error) });
    }
  }
  return source;
}

import { Option } from "commander";
import { printPaced } from "./output.js";
import { printable } from "./terminal.js";

export interface ExportOptions {
  format?: "jsonl" | "csv";
}

export const formatOption = () =>
  new Option("--format <format>", "export as JSON Lines or CSV").choices(["jsonl", "csv"]);

type Cell = string | number | boolean | null | undefined;

/** Prints one line for each item. In CSV, text that a spreadsheet would run as a formula gets a leading `'`. */
export async function printExport<Item>(
  items: AsyncIterable<Item>,
  format: NonNullable<ExportOptions["format"]>,
  columns: Record<string, (item: Item) => Cell>,
): Promise<void> {
  const { stringify } = await import("csv-stringify/sync");
  const toLine = (cells: Cell[]) =>
    stringify([cells.map((cell) => (typeof cell === "string" ? printable(cell) : cell))], {
      eof: false,
      escape_formulas: true,
    });
  if (format === "csv") await printPaced(toLine(Object.keys(columns)));
  for await (const item of items)
    await printPaced(
      format === "csv" ? toLine(Object.values(columns).map((read) => read(item))) : JSON.stringify(item),
    );
}

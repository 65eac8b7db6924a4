import type { Table } from "./table.js";

export function formatNumber(value: number | undefined) {
  if (value === undefined) return "";
  const size = Math.abs(value);
  return value.toLocaleString("en-US", { maximumFractionDigits: size >= 100 ? 0 : size >= 10 ? 1 : 2 });
}

function grid(header: string[], rows: string[][]) {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function formatTable(table: Table, command: string) {
  const columns = [...new Set(Object.values(table.samples).flatMap(Object.keys))];
  const rows = Object.keys(table.samples).map((row) => [
    row,
    ...columns.map((column) => formatNumber(table.value(row, column))),
  ]);
  return `### ${table.title}\n\n${table.note} \`${command}\`\n\n${grid(["", ...columns], rows)}\n`;
}

export function formatTargets(tables: Table[]) {
  const rows = tables.flatMap(({ title, targets }) =>
    targets.map(({ row, column, bound, measured, verdict }) => [
      title,
      row,
      column,
      "atLeast" in bound ? `at least ${formatNumber(bound.atLeast)}` : `at most ${formatNumber(bound.atMost)}`,
      formatNumber(measured),
      verdict === "missed" ? "**missed**" : verdict,
    ]),
  );
  if (rows.length === 0) return "";
  return `### Targets\n\n${grid(["Scenario", "Subject", "Figure", "Target", "Measured", "Result"], rows)}\n`;
}

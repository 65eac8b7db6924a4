import { median } from "../statistics.js";

export type Bound = { atLeast: number } | { atMost: number };

export interface Target {
  row: string;
  column: string;
  bound: Bound;
  measured: number | undefined;
  verdict: "met" | "missed" | "not measured";
}

/** The figures of one scenario. A cell collects one sample a round and shows their median. */
export class Table {
  readonly samples: Record<string, Record<string, number[]>> = {};
  readonly targets: Target[] = [];

  constructor(
    readonly title: string,
    readonly note: string,
  ) {}

  add(row: string, figures: Record<string, number>) {
    this.samples[row] ??= {};
    const cells = this.samples[row];
    for (const [column, figure] of Object.entries(figures)) cells[column] = [...(cells[column] ?? []), figure];
  }

  value(row: string, column: string) {
    const samples = this.samples[row]?.[column];
    return samples && median(samples);
  }

  /** Fills the column `as` with the row's figure in `column` over `base`, if both were measured. */
  addRatio(row: string, column: string, base: number | undefined, as: string) {
    const value = this.value(row, column);
    if (value !== undefined && base !== undefined) this.add(row, { [as]: value / base });
  }

  /** States a target for a cell. A row that was left out of the run has none. */
  require(row: string, column: string, bound: Bound) {
    if (!this.samples[row]) return;
    const measured = this.value(row, column);
    const holds = (value: number) => ("atLeast" in bound ? value >= bound.atLeast : value <= bound.atMost);
    const verdict = measured === undefined ? "not measured" : holds(measured) ? "met" : "missed";
    this.targets.push({ row, column, bound, measured, verdict });
  }
}

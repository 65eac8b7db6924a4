import { together } from "./concurrency.js";
import type { Contender } from "./contenders/contenders.js";
import { Server } from "./contenders/server.js";
import { Flow, type Workload } from "./flow.js";
import type { Bound, Table } from "./report/table.js";
import type { Environment } from "./system/program.js";
import type { Ledger } from "./traffic/ledger.js";
import type { Trial } from "./trial.js";

/** A row of a table, and the flow whose figures go there. */
export interface Entrant {
  row: string;
  flow: Flow;
  /** Sets the run's deliveries going, and gives the time at which the clock starts. By default it publishes over HTTP. */
  drive?(ledger: Ledger, startCpuClock: () => Promise<void>): Promise<number>;
}

/** Starts each contender on new storage, with the workload's webhooks. */
export function enter(
  trial: Trial,
  contenders: Contender[],
  workload: Workload,
  settings?: Environment,
): Promise<Entrant[]> {
  return together(contenders, async (contender) => {
    const server = await Server.open(trial, contender, settings);
    return { row: contender.label, flow: await Flow.open(trial, server, workload) };
  });
}

/** Starts each store once more, to take turns with its plain twin. `difference` ends its row's name. */
export async function enterVariants(trial: Trial, difference: string, workload: Workload, settings?: Environment) {
  const entrants = await enter(trial, trial.stores, workload, settings);
  return entrants.map(({ row, flow }): Entrant => ({ row: `${row}, ${difference}`, flow }));
}

/** Adds each variant's ratio to its plain twin, as the column `as`. */
export function compareWithTwins(table: Table, variants: Entrant[], column: string, as: string, bound?: Bound) {
  for (const { row, flow } of variants) {
    table.addRatio(row, column, table.value(flow.server.contender.label, column), as);
    if (bound) table.require(row, as, bound);
  }
}

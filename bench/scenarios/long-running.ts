// What builds up in a store over minutes: old versions of rows, and room that deleted rows have left.
import { together } from "../concurrency.js";
import { compareWithTwins, type Entrant, enter, enterVariants } from "../entrants.js";
import { measureRates, RATE } from "../measure.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import type { Scenario } from "../trial.js";
import { A } from "../workloads.js";

const EVENTS_PER_SECOND = 1000;
const MB = 2 ** 20;

const keepPublishing = ({ flow }: Entrant, seconds: number) => flow.run(seconds * EVENTS_PER_SECOND, EVENTS_PER_SECOND);

async function addLeftovers(table: Table, { row, flow }: Entrant, when: string) {
  for (const [name, figure] of Object.entries((await flow.server.storage.leftovers?.()) ?? {}))
    table.add(row, { [`${name}, ${when}`]: figure });
}

export const longReader: Scenario = async (trial) => {
  const seconds = trial.scaled(70);
  const table = new Table(
    "A under a long reader",
    `Another program holds a snapshot through ${seconds} s at ${formatNumber(EVENTS_PER_SECOND)} events a second and through the timed runs. "After" is as long again after it has let go.`,
  );
  const plain = await enter(trial, trial.stores, A);
  const held = await enterVariants(trial, "with the reader", A);
  const releases = await together(held, async ({ flow }) => flow.server.storage.holdSnapshot?.());
  await together(held, (entrant) => keepPublishing(entrant, seconds));
  await measureRates(trial, table, [...plain, ...held]);
  compareWithTwins(table, held, RATE, "Ratio to no reader", { atLeast: 0.8 });

  for (const entrant of held) await addLeftovers(table, entrant, "held");
  for (const release of releases) await release?.();
  await together(held, async (entrant) => {
    await keepPublishing(entrant, seconds);
    await addLeftovers(table, entrant, "after");
  });
  return [table];
};

export const longRun: Scenario = async (trial) => {
  const seconds = trial.scaled(300);
  const retention = `${Math.ceil(seconds / 10)}s`;
  const table = new Table(
    "A after a long run",
    `The store has taken ${formatNumber(EVENTS_PER_SECOND)} events a second for ${seconds} s with a retention of ${retention}, so its rows have been replaced ten times. Retention rests in the timed runs.`,
  );
  const worn = await enterVariants(trial, "after the run", A, { INTURN_RETENTION: retention });
  await together(worn, async (entrant) => {
    const { server } = entrant.flow;
    for (const when of ["half way", "at the end"]) {
      await keepPublishing(entrant, seconds / 2);
      table.add(entrant.row, { [`Disk, MB, ${when}`]: ((await server.storage.bytes?.()) ?? Number.NaN) / MB });
    }
    await addLeftovers(table, entrant, "at the end");
    await server.restart();
  });
  await measureRates(trial, table, [...(await enter(trial, trial.stores, A)), ...worn]);
  compareWithTwins(table, worn, RATE, "Ratio to new");
  return [table];
};

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inParallel } from "../concurrency.js";
import { POSTGRES, pathFromRoot } from "../contenders/contenders.js";
import { compareWithTwins, type Entrant, enter } from "../entrants.js";
import { measureRates, RATE } from "../measure.js";
import { Table } from "../report/table.js";
import type { Scenario, Trial } from "../trial.js";
import { A } from "../workloads.js";
import { PUBLISH, poolBeside, valuesOf } from "./sql-publishing.js";

const LIBRARY_HOST = ["--import", import.meta.resolve("tsx"), pathFromRoot("bench/library-host.ts")];
const SQL_CONNECTIONS = 16;

function throughLibrary({ row, flow }: Entrant): Entrant {
  return {
    row: `${row}, library`,
    flow,
    async drive({ first, count }) {
      const startedAt = performance.now();
      await flow.server.read("POST", "/publish-run", { workload: flow.workload, first, count });
      return startedAt;
    },
  };
}

function throughCommand(trial: Trial, { row, flow }: Entrant): Entrant {
  const file = join(trial.folder(), "events.jsonl");
  return {
    row: `${row}, \`inturn send\``,
    flow,
    async drive(ledger) {
      const lines = Array.from({ length: ledger.count }, (_, index) => flow.events.textOf(ledger.first + index));
      writeFileSync(file, lines.join("\n"));
      // The file's order must hold, as if each line had been acknowledged before the next was sent.
      for (const index of lines.keys()) {
        ledger.sent(index, 1);
        ledger.acknowledged(index, 1);
      }
      const startedAt = performance.now();
      await flow.server.runCommand("send", file);
      return startedAt;
    },
  };
}

function throughSql(trial: Trial, { row, flow }: Entrant): Entrant {
  const pool = poolBeside(trial, flow.server, SQL_CONNECTIONS);
  return {
    row: `${row}, SQL`,
    flow,
    async drive(ledger) {
      const startedAt = performance.now();
      await inParallel(ledger.count, SQL_CONNECTIONS, async (index) => {
        ledger.sent(index, 1);
        await pool.query({ ...PUBLISH, values: valuesOf(flow, ledger.first + index) });
        ledger.acknowledged(index, 1);
      });
      return startedAt;
    },
  };
}

export const publishInterfaces: Scenario = async (trial) => {
  const table = new Table(
    "A through each interface",
    `Plain rows use HTTP. The library has 64 calls in flight, and its host's memory includes a TypeScript loader. SQL has ${SQL_CONNECTIONS} connections and one event a transaction. The time of \`inturn send FILE\` includes its start.`,
  );
  const served = await enter(trial, trial.stores, A);
  const hosts = trial.stores.map((store) => ({ ...store, args: LIBRARY_HOST }));
  const others = [
    ...(await enter(trial, hosts, A)).map(throughLibrary),
    ...served.filter(({ flow }) => flow.server.contender === POSTGRES).map((entrant) => throughSql(trial, entrant)),
    ...served.map((entrant) => throughCommand(trial, entrant)),
  ];
  await measureRates(trial, table, [...served, ...others]);
  compareWithTwins(table, others, RATE, "Ratio to HTTP");
  table.require(`${POSTGRES.label}, SQL`, "Ratio to HTTP", { atLeast: 0.8 });
  return [table];
};

import { BARE_LOOP, buildBaselines, POSTGRES, SQLITE, UNDICI_LOOP } from "../contenders/contenders.js";
import { type Entrant, enter, enterVariants } from "../entrants.js";
import type { Workload } from "../flow.js";
import { measureLatencies, measureRates, P50, P99, PEAK_MEMORY, RATE } from "../measure.js";
import { Table } from "../report/table.js";
import { createCertificate } from "../system/certificate.js";
import type { Environment } from "../system/program.js";
import { SLOW_DISK, slowTheDisk } from "../system/slow-disk.js";
import type { Scenario, Trial } from "../trial.js";
import { A, A_IN_BATCHES, B, IN_BULK, ONE_WEBHOOK } from "../workloads.js";

const TO_BASELINE = "Ratio to best baseline";
const TO_BARE_LOOP = "Ratio to bare loop";

function bestBaseline(trial: Trial, table: Table, column: string, best: (...values: number[]) => number) {
  const baselines = trial.options.contenders.filter(({ kind }) => kind === "baseline");
  const figures = baselines.flatMap(({ label }) => table.value(label, column) ?? []);
  return figures.length > 0 ? best(...figures) : undefined;
}

function addRatios(trial: Trial, table: Table, column: string, best: (...values: number[]) => number) {
  for (const { label } of trial.stores) {
    table.addRatio(label, column, bestBaseline(trial, table, column, best), TO_BASELINE);
    table.addRatio(label, column, table.value(BARE_LOOP.label, column), TO_BARE_LOOP);
  }
}

async function compareRates(trial: Trial, table: Table, workload: Workload, settings?: Environment) {
  await measureRates(trial, table, await enter(trial, trial.options.contenders, workload, settings));
  addRatios(trial, table, RATE, Math.max);
  return [table];
}

function requireOfStores(table: Table, column: string, sqlite: number, postgres: number) {
  table.require(SQLITE.label, column, { atLeast: sqlite });
  table.require(POSTGRES.label, column, { atLeast: postgres });
  return [table];
}

export const workloadA: Scenario = async (trial) => {
  const table = new Table("A", "100 webhooks in one org, one of them for each 1 KB event, 64 publishers.");
  await compareRates(trial, table, A);
  return requireOfStores(table, TO_BARE_LOOP, 0.9, 0.85);
};

export const workloadAInBatches: Scenario = async (trial) => {
  const table = new Table(
    "A in batches",
    "As A, from 8 publishers of 100 events a request. Inturn also delivers in batches of up to 100, and the others one by one.",
  );
  await compareRates(trial, table, { ...A_IN_BATCHES, webhook: { batch: { max_events: 100 } } });
  return requireOfStores(table, TO_BASELINE, 2.5, 2);
};

export const workloadB: Scenario = async (trial) => {
  const table = new Table("B", "Each 1 KB event goes to 20 webhooks, 64 publishers.");
  await compareRates(trial, table, B);
  return requireOfStores(table, TO_BASELINE, 2, 2);
};

export const wideFanOut: Scenario = async (trial) => {
  const table = new Table(
    "Fan-out beside a plain sender",
    "Each 1.7 KB event goes to 37 webhooks. The loop posts from memory with undici and two HMACs, and none of Inturn's sending code.",
  );
  await buildBaselines();
  await measureRates(trial, table, await enter(trial, [SQLITE, UNDICI_LOOP], { ...B, fanOut: 37, eventBytes: 1700 }));
  const ratio = "Ratio to the loop";
  table.addRatio(SQLITE.label, RATE, table.value(UNDICI_LOOP.label, RATE), ratio);
  table.require(SQLITE.label, ratio, { atLeast: 0.75 });
  return [table];
};

export const workloadC: Scenario = async (trial) => {
  const table = new Table("C", "One webhook drains a backlog of 1 KB events in order, which no baseline keeps.");
  const ordered = trial.options.contenders.filter(({ kind }) => kind !== "baseline");
  const entrants = await enter(trial, ordered, { ...ONE_WEBHOOK, ...IN_BULK });
  const draining = ({ row, flow }: Entrant): Entrant => ({
    row,
    flow,
    async drive(ledger, startCpuClock) {
      await flow.setPaused(true);
      await flow.publish(ledger);
      await startCpuClock();
      const startedAt = performance.now();
      await flow.setPaused(false);
      return startedAt;
    },
  });
  await measureRates(trial, table, entrants.map(draining));
  addRatios(trial, table, RATE, Math.max);
  return requireOfStores(table, TO_BARE_LOOP, 0.85, 0.75);
};

export const workloadR: Scenario = async (trial) => {
  const table = new Table(
    "R",
    "As B over TLS, with answers that take 50 ms. Inturn keeps strict order, in batches of up to 100, which allows 40,000 deliveries a second. The baselines send one request for each delivery, in no order.",
  );
  const { file, key, cert } = await createCertificate(trial.folder());
  const workload = { ...B, sink: { tls: { key, cert }, delayMs: 50 }, webhook: { batch: { max_events: 100 } } };
  // The bare loop keeps order and has no batches, so it would only show the receiver's delay.
  const contenders = trial.options.contenders.filter(({ kind }) => kind !== "bare");
  const settings = { NODE_EXTRA_CA_CERTS: file, BASELINE_GOAL: "slow-receivers" };
  await measureRates(trial, table, await enter(trial, contenders, workload, settings));
  addRatios(trial, table, RATE, Math.max);
  for (const { label } of trial.stores) table.require(label, PEAK_MEMORY, { atMost: 300 });
  return requireOfStores(table, TO_BASELINE, 4, 3);
};

export const latency: Scenario = async (trial) => {
  const table = new Table("Latency", "From publish to receipt, as in A at 500 events a second. Ratios are of p99.");
  await measureLatencies(trial, table, await enter(trial, trial.options.contenders, A, { BASELINE_GOAL: "latency" }));
  addRatios(trial, table, P99, Math.min);
  for (const { label } of trial.stores) table.require(label, TO_BASELINE, { atMost: 0.5 });
  return [table];
};

export const workloadAOnSlowDisk: Scenario = async (trial) => {
  await slowTheDisk(trial);
  const table = new Table("A on a slow disk", `As A. ${SLOW_DISK}`);
  await compareRates(trial, table, A);
  return requireOfStores(table, TO_BASELINE, 1.1, 1.1);
};

export const latencyOnSlowDisk: Scenario = async (trial) => {
  await slowTheDisk(trial);
  const table = new Table("Latency on a slow disk", `As for latency. ${SLOW_DISK}`);
  await measureLatencies(trial, table, await enter(trial, trial.options.contenders, A, { BASELINE_GOAL: "latency" }));
  for (const [column, atMost] of [
    [P50, 0.4],
    [P99, 0.5],
  ] as const) {
    const as = `${TO_BASELINE}, ${column.slice(0, 3)}`;
    for (const { label } of trial.stores) {
      table.addRatio(label, column, bestBaseline(trial, table, column, Math.min), as);
      table.require(label, as, { atMost });
    }
  }
  return [table];
};

export const workloadAAcrossOrgs: Scenario = async (trial) => {
  const table = new Table("A across orgs", "As A, with each webhook in an org of its own.");
  await compareRates(trial, table, { ...A, orgPerGroup: true });
  return requireOfStores(table, TO_BARE_LOOP, 0.9, 0.85);
};

export const workloadBOverTls: Scenario = async (trial) => {
  const { file, key, cert } = await createCertificate(trial.folder());
  const table = new Table("B over TLS", "As B, to an HTTPS receiver whose certificate is verified.");
  return compareRates(trial, table, { ...B, sink: { tls: { key, cert } } }, { NODE_EXTRA_CA_CERTS: file });
};

export const workloadBSmall: Scenario = (trial) =>
  compareRates(trial, new Table("B with 200-byte events", "As B."), { ...B, eventBytes: 200 });

export const workloadBLarge: Scenario = (trial) =>
  compareRates(trial, new Table("B with 100 KB events", "As B."), { ...B, eventBytes: 100_000 });

export const workloadBSlowSink: Scenario = async (trial) => {
  const table = new Table(
    "B at a slow receiver",
    "As B, with answers that take 50 ms. Strict order allows 20 webhooks 400 deliveries a second; the baselines keep no order.",
  );
  const strict: Workload = { ...B, sink: { delayMs: 50 } };
  const perObject: Workload = { ...strict, webhook: { ordering: "per_object", max_in_flight: 64 } };
  const entrants = await enter(trial, trial.options.contenders, strict, { BASELINE_GOAL: "slow-receivers" });
  entrants.push(...(await enterVariants(trial, "`per_object` with 64 in flight", perObject)));
  await measureRates(trial, table, entrants);
  addRatios(trial, table, RATE, Math.max);
  return [table];
};

// What other webhooks, or other objects, cost the healthy ones beside them.
import { setTimeout as sleep } from "node:timers/promises";
import { together } from "../concurrency.js";
import { compareWithTwins, enter, enterVariants } from "../entrants.js";
import { Flow, type Workload } from "../flow.js";
import { measureLatencies, measureRates, P99, PEAK_MEMORY, RATE } from "../measure.js";
import { measurePages } from "../pages.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import type { Scenario } from "../trial.js";
import { A, IN_BULK, ONE_WEBHOOK } from "../workloads.js";

/** Linux counts CPU time in hundredths of a second, so a share of 1 % needs long to show. */
const REST_MS = 20_000;
const [READY, CPU_AT_REST] = ["Ready after, ms", "CPU at rest, % of a core"];

const MANY_WEBHOOKS_PAGES = {
  Webhooks: "/v1/webhooks?all_orgs=true",
  "Webhooks, a status that none has": "/v1/webhooks?all_orgs=true&status=paused",
  "Webhooks, failing": "/v1/webhooks?all_orgs=true&failing=true",
  Orgs: "/v1/orgs",
  "Orgs, a search that finds none": "/v1/orgs?search=absent",
  "Stats across orgs": "/v1/stats?all_orgs=true",
};

export const idleWebhooks: Scenario = async (trial) => {
  const orgs = trial.scaled(10_000);
  const title = `${formatNumber(orgs * 10)} idle webhooks`;
  const table = new Table(
    `A beside ${title}`,
    `They are in ${formatNumber(orgs)} other orgs. CPU includes the database server.`,
  );
  const pageTable = new Table(`Pages with ${title}`, "As an operator sees them.");
  const plain = await enter(trial, trial.stores, A);
  const crowded = await enterVariants(trial, "with the idle", A);
  const idle = { ...A, family: "idle", groups: orgs, fanOut: 10, orgPerGroup: true };
  const startedAt = performance.now();
  await together(crowded, async ({ row, flow }) => {
    await Flow.open(trial, flow.server, idle);
    trial.log(`${row}: registered in ${Math.round((performance.now() - startedAt) / 1000)} s`);
  });
  const entrants = [...plain, ...crowded];

  await trial.takeTurns(entrants, async ({ row, flow }) => table.add(row, { [READY]: await flow.server.restart() }));
  await together(entrants, async ({ row, flow: { server } }) => {
    // V8 collects what the start has left over some seconds later.
    await sleep(REST_MS);
    const before = server.cpuMicros();
    await sleep(REST_MS);
    const share = (server.cpuMicros().total - before.total) / (REST_MS * 1000);
    table.add(row, { [CPU_AT_REST]: share * 100, "Memory at rest, MB": server.megabytes("now") });
  });
  await measureRates(trial, table, entrants);

  compareWithTwins(table, crowded, RATE, "Ratio to none idle", { atLeast: 0.9 });
  for (const { row, flow } of crowded) {
    table.require(row, CPU_AT_REST, { atMost: 2 });
    table.require(row, READY, { atMost: 2000 });
    await measurePages(trial, pageTable, flow.server, MANY_WEBHOOKS_PAGES);
  }
  return [table, pageTable];
};

export const hangingWebhooks: Scenario = async (trial) => {
  const hanging = { ...A, family: "hanging", groups: 10, fanOut: trial.scaled(100), orgPerGroup: true };
  const table = new Table(
    `Latency beside ${formatNumber(hanging.groups * hanging.fanOut)} hanging webhooks`,
    "A at 500 events a second, while webhooks in 10 other orgs each hold a request that is never answered.",
  );
  // So that they hang through every round, and do not leave for a retry pause after 10 s.
  const settings = { INTURN_DELIVERY_TIMEOUT: "5m" };
  const plain = await enter(trial, trial.stores, A, settings);
  const burdened = await enterVariants(trial, "with the hanging", A, settings);
  const hung = await together(burdened, async ({ row, flow: { server } }) => {
    const flow = await Flow.open(trial, server, { ...hanging, sink: { delayMs: Infinity } });
    await flow.run(hanging.groups);
    return { row, flow };
  });
  await measureLatencies(trial, table, [...plain, ...burdened]);
  for (const { row, flow } of hung) table.add(row, { "Still hanging at the end": flow.openSockets() });
  compareWithTwins(table, burdened, P99, "Ratio to none hanging", { atMost: 2 });
  return [table];
};

export const stuckObject: Scenario = async (trial) => {
  const backlog = trial.scaled(100_000);
  const table = new Table(
    `An object stuck behind ${formatNumber(backlog)} of its own events`,
    "One `per_object` webhook refuses that object. Latency is of its other objects, at 500 events a second.",
  );
  const stuckId = Buffer.from('"id":"stuck"');
  let refusals = 0;
  const refuses = (body: Buffer) => body.subarray(0, 400).includes(stuckId) && ++refusals > 0;
  const workload: Workload = { ...ONE_WEBHOOK, webhook: { ordering: "per_object" }, sink: { refuses } };
  const plain = await enter(trial, trial.stores, workload);
  const stuck = await enterVariants(trial, "with the stuck object", workload);
  // This flow has no webhooks of its own: its events have the type that the measured webhook subscribes to.
  const stuckEvents = { ...ONE_WEBHOOK, ...IN_BULK, fanOut: 0, onlyObject: "stuck" };
  await together(stuck, async ({ flow }) => (await Flow.open(trial, flow.server, stuckEvents)).run(backlog));

  await measureLatencies(trial, table, [...plain, ...stuck]);
  if (refusals < stuck.length) throw new Error("The stuck object was never attempted.");
  for (const { row, flow } of [...plain, ...stuck]) table.add(row, { [PEAK_MEMORY]: flow.server.megabytes("peak") });
  compareWithTwins(table, stuck, P99, "Ratio to none stuck", { atMost: 2 });
  for (const { row } of stuck) table.require(row, PEAK_MEMORY, { atMost: 300 });
  return [table];
};

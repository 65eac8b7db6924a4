// Memory and disk. These do not depend on a quiet machine, so each is taken once and the stores run side by side.
import { setTimeout as sleep } from "node:timers/promises";
import { together } from "../concurrency.js";
import { SQLITE } from "../contenders/contenders.js";
import type { Server } from "../contenders/server.js";
import { enter } from "../entrants.js";
import { Flow } from "../flow.js";
import { PEAK_MEMORY } from "../measure.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import type { Scenario } from "../trial.js";
import { B, IN_BULK } from "../workloads.js";

const MOST_MEMORY = { atMost: 300 };
const MOST_MEMORY_AT_REST = { atMost: 120 };

async function megabytesAtRest(server: Server) {
  await sleep(2000);
  return server.megabytes("now");
}

export const backlogMemory: Scenario = async (trial) => {
  const events = trial.scaled(100_000);
  const workload = { ...B, ...IN_BULK, fanOut: 10 };
  const table = new Table(
    `Memory with a backlog of ${formatNumber(events * workload.fanOut)} deliveries`,
    "Resident MB of the server alone. 10 paused webhooks queue 1 KB events; it restarts, and sends the first tenth.",
  );
  await together(await enter(trial, trial.stores, workload), async ({ row, flow }) => {
    const { server } = flow;
    const record = (column: string, megabytes: number, bound: { atMost: number }) => {
      table.add(row, { [column]: megabytes });
      table.require(row, column, bound);
    };
    record("At rest, empty", await megabytesAtRest(server), MOST_MEMORY_AT_REST);
    await flow.setPaused(true);
    const ledger = flow.begin(events);
    await flow.publish(ledger);
    record("Peak while queueing", server.megabytes("peak"), MOST_MEMORY);
    await server.restart();
    record("At rest, with the backlog", await megabytesAtRest(server), MOST_MEMORY_AT_REST);
    await flow.setPaused(false);
    await flow.finish(ledger, ledger.expected / 10);
    record("Peak while sending", server.megabytes("peak"), MOST_MEMORY);
    await server.stop();
  });
  return [table];
};

export const cpuAtRest: Scenario = async (trial) => {
  const seconds = trial.scaled(20);
  const share = "Per cent of a core";
  const table = new Table(
    "CPU at rest",
    `The server and its database, over ${seconds} s without events, after a run of B.`,
  );
  const entrants = await enter(trial, trial.stores, B);
  await together(entrants, ({ flow }) => flow.run(100));
  await sleep(5000);
  await together(entrants, async ({ row, flow: { server } }) => {
    const before = server.cpuMicros();
    await sleep(seconds * 1000);
    const after = server.cpuMicros();
    const percent = (part: "total" | "database") => (after[part] - before[part]) / (seconds * 10_000);
    table.add(row, { [share]: percent("total"), "of which database server": percent("database") });
    table.require(row, share, { atMost: 2 });
  });
  return [table];
};

export const largeEventMemory: Scenario = async (trial) => {
  const events = trial.scaled(400);
  const table = new Table(
    "Memory with 1 MiB events",
    `Resident MB of the server alone, as 64 publishers send ${events} events, each to 4 webhooks.`,
  );
  // The limit of 1 MiB covers the event's type and object too.
  const workload = { ...B, fanOut: 4, eventBytes: 2 ** 20 - 1024 };
  await together(await enter(trial, trial.stores, workload), async ({ row, flow }) => {
    await flow.run(events);
    table.add(row, { [PEAK_MEMORY]: flow.server.megabytes("peak") });
    table.require(row, PEAK_MEMORY, MOST_MEMORY);
  });
  return [table];
};

/** Taken after a clean stop, which records the last outcomes and empties SQLite's log into its file. */
async function bytesStored(server: Server) {
  await server.stop();
  const bytes = (await server.storage.bytes?.()) ?? Number.NaN;
  await server.start();
  return bytes;
}

export const diskUse: Scenario = async (trial) => {
  const events = trial.scaled(5000);
  const perDelivery = "Bytes per delivery";
  const table = new Table(
    "Disk use",
    `Growth from ${formatNumber(events)} events of 1 KB that no webhook wants, then from as many in B. Indexes count; write-ahead logs do not.`,
  );
  await together(await enter(trial, trial.stores, B), async ({ row, flow }) => {
    const unwanted = await Flow.open(trial, flow.server, { ...B, family: "u", fanOut: 0 });
    const before = await bytesStored(flow.server);
    await unwanted.run(events);
    const between = await bytesStored(flow.server);
    const { expected } = await flow.run(events);
    const after = await bytesStored(flow.server);
    const ofEvents = between - before;
    table.add(row, { "Bytes per event": ofEvents / events, [perDelivery]: (after - between - ofEvents) / expected });
    table.require(row, perDelivery, { atMost: flow.server.contender === SQLITE ? 100 : 150 });
  });
  return [table];
};

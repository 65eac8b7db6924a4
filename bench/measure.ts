import type { Entrant } from "./entrants.js";
import type { Flow } from "./flow.js";
import type { Table } from "./report/table.js";
import { percentile } from "./statistics.js";
import type { Trial } from "./trial.js";

export const RATE = "Deliveries/s";
export const P50 = "p50, ms";
export const P99 = "p99, ms";
export const PEAK_MEMORY = "Peak memory, MB";

export const RUN_SECONDS = 2;
const WARM_UP_SECONDS = 4;
const LATENCY = { eventsPerSecond: 500, events: 2500, warmUpEvents: 1500 };
/** A contender goes cold while the others have their turns, so this share of a run comes first, untimed. */
const LEAD_IN = 0.4;

/** One run from end to end. CPU time counts the server and its database, and is taken once they have gone quiet. */
export async function timeRun({ flow, drive = (ledger) => flow.publish(ledger) }: Entrant, count: number) {
  const { server } = flow;
  // Dead rows slow a queue within seconds. A baseline is spared them at no cost, as if its vacuum were tuned perfectly.
  if (server.contender.kind === "baseline") await server.storage.vacuum?.();
  const ledger = flow.begin(count);
  let before = server.cpuMicros();
  const startedAt = await drive(ledger, async () => {
    before = await server.quietCpuMicros();
  });
  await flow.finish(ledger);
  const after = await server.quietCpuMicros();
  const seconds = (ledger.lastArrivalAt - startedAt) / 1000;
  return {
    seconds,
    eventsPerSecond: ledger.count / seconds,
    figures: {
      [RATE]: ledger.expected / seconds,
      "CPU µs per event": (after.total - before.total) / ledger.count,
      "of which database server": (after.database - before.database) / ledger.count,
      [PEAK_MEMORY]: server.megabytes("peak"),
    },
  };
}

/** Warms an entrant up with growing runs, and gives the number of events that makes a timed run for it. */
export async function warmUp(trial: Trial, entrant: Entrant) {
  const { sink, groups } = entrant.flow.workload;
  const seconds = WARM_UP_SECONDS * Math.min(1, trial.options.scale);
  let count = sink?.delayMs ? 4 : Math.max(groups * 2, 32);
  // The first run opens the connections, so it says little of the rate.
  let run = await timeRun(entrant, count);
  for (let warmed = 0; warmed < seconds; warmed += run.seconds) {
    count = Math.max(count * 1.5, run.eventsPerSecond * (seconds - warmed) * 0.6);
    run = await timeRun(entrant, count);
  }
  return trial.scaled(run.eventsPerSecond * RUN_SECONDS);
}

export async function measureRates(trial: Trial, table: Table, entrants: Entrant[]) {
  const sized: (Entrant & { count: number })[] = [];
  for (const entrant of entrants) sized.push({ ...entrant, count: await warmUp(trial, entrant) });
  await trial.takeTurns(sized, async (entrant) => {
    await timeRun(entrant, entrant.count * LEAD_IN);
    const { eventsPerSecond, figures } = await timeRun(entrant, entrant.count);
    trial.log(`${entrant.row}: ${entrant.count} events, ${Math.round(figures[RATE])} deliveries a second`);
    table.add(entrant.row, figures);
    // The warm-up ran on colder code, so it may have given too short a run.
    entrant.count = Math.max(entrant.count, trial.scaled(eventsPerSecond * RUN_SECONDS));
  });
}

async function timeLatency(flow: Flow, count: number) {
  const ledger = await flow.run(count, LATENCY.eventsPerSecond);
  await flow.server.quietCpuMicros();
  return { [P50]: percentile(ledger.latencies, 0.5), [P99]: percentile(ledger.latencies, 0.99) };
}

/** From the publisher's write to the sink's read, at 500 events a second. */
export async function measureLatencies(trial: Trial, table: Table, entrants: Entrant[]) {
  for (const entrant of entrants) {
    await warmUp(trial, entrant);
    // Until its first checkpoint PostgreSQL has no log files to reuse, and a commit waits while it fills a new one.
    await entrant.flow.server.storage.checkpoint?.();
    await timeLatency(entrant.flow, trial.scaled(LATENCY.warmUpEvents));
  }
  await trial.takeTurns(entrants, async ({ row, flow }) => {
    await timeLatency(flow, trial.scaled(LATENCY.events * LEAD_IN));
    const figures = await timeLatency(flow, trial.scaled(LATENCY.events));
    trial.log(`${row}: p99 ${figures[P99].toFixed(1)} ms`);
    table.add(row, figures);
  });
}

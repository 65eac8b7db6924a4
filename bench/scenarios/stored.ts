import { together } from "../concurrency.js";
import type { Server } from "../contenders/server.js";
import { compareWithTwins, type Entrant, enter, enterVariants } from "../entrants.js";
import { firstEventSince, seedExpiringEvents } from "../expiring-events.js";
import { Flow } from "../flow.js";
import { RATE, RUN_SECONDS, timeRun, warmUp } from "../measure.js";
import { measurePages } from "../pages.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import type { Scenario, Trial } from "../trial.js";
import { A, B, IN_BULK } from "../workloads.js";

const SMALL = { ...A, ...IN_BULK, eventBytes: 200, groups: 10 };
// About how long a full store runs in one turn, and so how much there must be for it to expire.
const TURN_SECONDS = 8;
const DELETED = "Events deleted/s";

/** Gives the pages to time. */
async function seed(trial: Trial, server: Server, size: number) {
  const open = (family: string, fanOut: number) => Flow.open(trial, server, { ...SMALL, family, fanOut });
  const [unwanted, delivered] = [await open("unwanted", 0), await open("delivered", 1)];
  const startedAt = performance.now();
  let middle = 0;
  for (let tenth = 1; tenth <= 10; tenth++) {
    await together([() => unwanted.run(size * 0.09), () => delivered.run(size * 0.01)], (run) => run());
    if (tenth === 5) middle = Date.now();
    trial.log(
      `${server.contender.label}: ${tenth * 10} % seeded after ${Math.round((performance.now() - startedAt) / 1000)} s`,
    );
  }
  await server.read("POST", "/v1/events", { type: "rare.once", object: { type: "invoice", id: "rare" }, data: {} });
  const event = await firstEventSince(server, middle);
  return pagesOf(delivered.webhooks[0]?.id ?? "", event?.id ?? "", new Date(middle).toISOString());
}

function pagesOf(webhook: string, event: string, middle: string) {
  const [feed, log] = ["/v1/webhook-events", `/v1/webhooks/${webhook}/deliveries`];
  return {
    "Feed, oldest first": feed,
    "Feed, newest first": `${feed}?order=desc`,
    "Feed, from the middle": `${feed}?created_since=${middle}`,
    "Feed, across orgs": `${feed}?order=desc&all_orgs=true`,
    "Feed, a type used once": `${feed}?type=rare.*`,
    "Feed, an object with one event": `${feed}?object_type=invoice&object_id=rare`,
    "Feed, of one webhook": `${feed}?webhook_id=${webhook}&order=desc`,
    "One event": `${feed}/${event}`,
    "An event's deliveries": `${feed}/${event}/deliveries`,
    "Delivery log": log,
    "Delivery log, a status that none has": `${log}?status=exhausted`,
    "Delivery log, a type that none has": `${log}?type=rare.once`,
    "Delivery log, by event": `${log}?event_id=${event}`,
    "Delivery log, from the middle": `${log}?until=${middle}`,
    "All deliveries": "/v1/deliveries",
    "All deliveries, across orgs, from the middle": `/v1/deliveries?all_orgs=true&until=${middle}`,
    "All deliveries, exhausted": "/v1/deliveries?all_orgs=true&status=exhausted",
    "All deliveries, pending": "/v1/deliveries?all_orgs=true&status=pending",
    "All deliveries, a type that none has": "/v1/deliveries?type=unwanted.*",
    Usage: "/v1/usage",
    "Webhooks that need attention": "/v1/webhooks?all_orgs=true&attention=true",
    Webhooks: "/v1/webhooks",
    "Event types": "/v1/webhooks/events",
    "Stats, 24 hours": "/v1/stats",
    "Stats, 30 days across orgs": "/v1/stats?range=30d&all_orgs=true",
    "Stats, one webhook": `/v1/stats?webhook_id=${webhook}`,
  };
}

/** A full store runs only in its own turns, as its retention would otherwise slow the empty one beside it. */
async function prepareFull(trial: Trial, server: Server, size: number, perSecond: number) {
  const seconds = (trial.options.rounds + 1) * TURN_SECONDS * Math.max(0.5, trial.options.scale);
  const { retention, countDeleted } = await seedExpiringEvents(trial, server, seconds, perSecond);
  const pages = await seed(trial, server, size);
  await server.stop();
  return { server, pages, countDeleted, start: () => server.start({ INTURN_RETENTION: retention() }) };
}

export const stored =
  (fullSize: number): Scenario =>
  async (trial) => {
    const size = trial.scaled(fullSize);
    const title = `${formatNumber(size)} stored events`;
    const note =
      "The stored events have 200 bytes, are in the measured org, and one in ten has a delivery. Events expire as fast as the empty store takes them in A.";
    const [tableA, tableB] = [new Table(`A with ${title}`, note), new Table(`B with ${title}`, note)];
    const pageTable = new Table(
      `Pages with ${title}`,
      "A page of a rare filter may be empty, with a cursor to go on from.",
    );

    const empty = await enter(trial, trial.stores, A);
    const full = await enterVariants(trial, "full", A);
    const entrants = await together([...empty, ...full], async (a) => {
      const b: Entrant = { row: a.row, flow: await Flow.open(trial, a.flow.server, B) };
      return {
        server: a.flow.server,
        runs: [
          { table: tableA, entrant: a },
          { table: tableB, entrant: b },
        ],
      };
    });
    // Twins run the same number of events, as found on the empty one.
    const counts = new Map<string, number>();
    const countKey = ({ flow }: Entrant) => `${flow.server.contender.name} ${flow.workload.family}`;
    for (const { server, runs } of entrants.slice(0, empty.length)) {
      for (const { entrant } of runs) counts.set(countKey(entrant), await warmUp(trial, entrant));
      await server.stop();
    }
    const stores = await together(full, (entrant) => {
      const perSecond = (counts.get(countKey(entrant)) ?? 0) / (RUN_SECONDS * trial.options.scale);
      return prepareFull(trial, entrant.flow.server, size, perSecond);
    });

    await trial.takeTurns(entrants, async ({ server, runs }) => {
      const store = stores.find((candidate) => candidate.server === server);
      await (store ?? server).start();
      for (const { entrant } of runs) await timeRun(entrant, (counts.get(countKey(entrant)) ?? 0) / 2);
      const [deletedBefore, startedAt] = [(await store?.countDeleted()) ?? 0, performance.now()];
      for (const { table, entrant } of runs) {
        const { figures } = await timeRun(entrant, counts.get(countKey(entrant)) ?? 0);
        trial.log(`${table.title}, ${entrant.row}: ${Math.round(figures[RATE])} deliveries a second`);
        table.add(entrant.row, figures);
      }
      if (store) {
        const perSecond = (((await store.countDeleted()) - deletedBefore) * 1000) / (performance.now() - startedAt);
        for (const { table, entrant } of runs) table.add(entrant.row, { [DELETED]: perSecond });
      }
      await server.stop();
    });
    compareWithTwins(tableA, full, RATE, "Ratio to empty", { atLeast: 0.85 });
    compareWithTwins(tableB, full, RATE, "Ratio to empty", { atLeast: 0.8 });
    for (const { row } of full) tableA.require(row, DELETED, { atLeast: 1 });

    for (const { server, start, pages } of stores) {
      await start();
      await measurePages(trial, pageTable, server, pages);
      await server.stop();
    }
    return [tableA, tableB, pageTable];
  };

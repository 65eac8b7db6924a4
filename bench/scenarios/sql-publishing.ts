// What publishing in its own transactions costs an application, and how soon those events arrive.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { inParallel } from "../concurrency.js";
import { POSTGRES } from "../contenders/contenders.js";
import { Server } from "../contenders/server.js";
import { Flow } from "../flow.js";
import { P50, P99 } from "../measure.js";
import { Table } from "../report/table.js";
import { percentile } from "../statistics.js";
import { SLOW_DISK, slowTheDisk } from "../system/slow-disk.js";
import type { Ledger } from "../traffic/ledger.js";
import type { Scenario, Trial } from "../trial.js";
import { A } from "../workloads.js";

const CLIENTS = 32;
const COMMITS = "Commits/s";
const TO_PLAIN = "Ratio to plain insert";
/** Longer than a server goes on polling quickly after its last news. */
const REST_MS = 2500;

export const PUBLISH = {
  name: "publish",
  text: "select inturn.publish(type => $1, data => $2, object_type => 'invoice', object_id => $3)",
};
const PLAIN_INSERT = { name: "plain", text: "insert into messages (type, data, object_id) values ($1, $2, $3)" };
const OWN_WRITE = { name: "own", text: "insert into invoices (number) values ($1)" };

export function poolBeside(trial: Trial, { storage }: Server, max: number) {
  const pool = new pg.Pool({ connectionString: storage.environment.INTURN_DATABASE_URL, max, idleTimeoutMillis: 0 });
  trial.atEnd(() => pool.end());
  return pool;
}

export const valuesOf = ({ events }: Flow, n: number) => [events.typeOf(n), events.dataOf(n), events.objectIdOf(n)];

/** An application that shares a database with Inturn, on the slow disk. */
async function startApplication(trial: Trial) {
  await slowTheDisk(trial);
  const flow = await Flow.open(trial, await Server.open(trial, POSTGRES), A);
  const pool = poolBeside(trial, flow.server, CLIENTS);
  await pool.query(`
    create table invoices (id bigint generated always as identity primary key, number bigint not null);
    create table messages (id bigint generated always as identity primary key, type text, data text, object_id text)`);

  /** One transaction: a write of its own, and then `statement`. A ledger's clock starts when the commit is sent. */
  async function transact(statement: pg.QueryConfig, index: number, ledger?: Ledger) {
    const n = (ledger?.first ?? 0) + index;
    const client = await pool.connect();
    try {
      await client.query("begin");
      await client.query({ ...OWN_WRITE, values: [n] });
      await client.query({ ...statement, values: valuesOf(flow, n) });
      ledger?.sent(index, 1);
      await client.query("commit");
    } finally {
      client.release();
    }
  }
  return { flow, transact };
}

export const sqlCommits: Scenario = async (trial) => {
  if (!trial.stores.includes(POSTGRES)) return [];
  const table = new Table(
    "An application's commits",
    `${CLIENTS} clients each insert a row, then a 1 KB event, and commit. A running Inturn shares the cores with them, and sends each event as in A. ${SLOW_DISK}`,
  );
  const { flow, transact } = await startApplication(trial);
  const count = trial.scaled(8000);
  async function commitRate(statement: pg.QueryConfig, ledger?: Ledger) {
    const startedAt = performance.now();
    await inParallel(count, CLIENTS, (index) => transact(statement, index, ledger));
    return count / ((performance.now() - startedAt) / 1000);
  }
  async function publishRate(isRunning: boolean) {
    const ledger = flow.begin(count);
    if (!isRunning) await flow.server.stop();
    const rate = await commitRate(PUBLISH, ledger);
    if (!isRunning) await flow.server.start();
    await flow.finish(ledger);
    await flow.server.quietCpuMicros();
    return rate;
  }
  const [plain, running, stopped] = ["Plain insert", "`inturn.publish`", "`inturn.publish`, Inturn stopped"];
  const runs = [
    { row: plain, run: () => commitRate(PLAIN_INSERT) },
    // A server that has just started is slow until its code is compiled.
    { row: running, run: () => publishRate(true).then(() => publishRate(true)) },
    { row: stopped, run: () => publishRate(false) },
  ];
  await commitRate(PLAIN_INSERT);
  await trial.takeTurns(runs, async ({ row, run }) => table.add(row, { [COMMITS]: await run() }));
  for (const row of [running, stopped]) table.addRatio(row, COMMITS, table.value(plain, COMMITS), TO_PLAIN);
  table.require(running, TO_PLAIN, { atLeast: 0.8 });
  return [table];
};

export const sqlLatency: Scenario = async (trial) => {
  if (!trial.stores.includes(POSTGRES)) return [];
  const table = new Table(
    "From an application's commit to receipt",
    `Events as in A. A steady run is timed from its second half-second on. ${SLOW_DISK}`,
  );
  const { flow, transact } = await startApplication(trial);
  async function latencies(count: number, dueAfterMs: (index: number) => number) {
    const ledger = flow.begin(count);
    await Promise.all(
      Array.from({ length: count }, (_, index) =>
        sleep(dueAfterMs(index)).then(() => transact(PUBLISH, index, ledger)),
      ),
    );
    await flow.finish(ledger);
    return ledger.latencies;
  }
  const steadily = async () => (await latencies(50 + trial.scaled(500), (index) => index * 10)).slice(50);
  const record = (row: string, times: Float32Array, most: number) => {
    table.add(row, { [P50]: percentile(times, 0.5), [P99]: percentile(times, 0.99) });
    table.require(row, P99, { atMost: most });
  };

  await flow.run(trial.scaled(5000));
  await steadily();
  const steady: number[] = [];
  for (let round = 0; round < trial.options.rounds; round++) steady.push(...(await steadily()));
  record("100 events a second", Float32Array.from(steady), 50);
  // The rests differ, so that the events fall evenly between two polls.
  const afterRests = await latencies(trial.scaled(8), (index) => (index + 1) * (REST_MS + 25 * index));
  record(`After a rest, ${afterRests.length} events`, afterRests, 300);
  return [table];
};

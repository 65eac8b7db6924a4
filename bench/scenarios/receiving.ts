import pg from "pg";
import { openPostgres } from "../contenders/storage.js";
import { measureBatches, measureInbox } from "../receiver/inbox.js";
import { measureVerify } from "../receiver/verify.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import type { Scenario } from "../trial.js";

const RATIO = "Ratio";
const BATCH_SIZE = 100;

const objectsLabel = (objects: number) =>
  objects > 0 ? `${formatNumber(objects)} objects` : "No objects, so one queue";

export const verifying: Scenario = async (trial) => {
  const table = new Table("Verifying", "Verifications a second. Both check the same bytes and parse them as JSON.");
  for (const { bytes, inturn, baseline, ratio } of await measureVerify(trial.options.rounds)) {
    const row = `${formatNumber(bytes / 1000)} KB`;
    table.add(row, { "`inturn/verify`": inturn, "`standardwebhooks`": baseline, [RATIO]: ratio });
    table.require(row, RATIO, { atLeast: 2 });
  }
  return [table];
};

export const durableInbox: Scenario = async (trial) => {
  const table = new Table(
    "A receiver with a durable inbox",
    "1 KB deliveries a second from 64 senders, beside a `node:http` receiver that commits one row per request. The ratio is of handled deliveries.",
  );
  for (const objects of [1000, 0]) {
    const result = await measureInbox({ count: trial.scaled(15_000), objects, rounds: trial.options.rounds });
    const row = objectsLabel(objects);
    table.add(row, {
      "Inturn, answered": result.inturnAnswered,
      "Inturn, also handled": result.inturn,
      "Plain receiver": result.baseline,
      [RATIO]: result.ratio,
    });
    table.require(row, RATIO, { atLeast: 2 });
  }
  return [table];
};

async function emptied(url: string | undefined) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query("drop schema public cascade; create schema public").finally(() => client.end());
  return url;
}

export const batchedInbox: Scenario = async (trial) => {
  const table = new Table(
    "Batches into a durable inbox",
    `1 KB events a second, in batches of ${BATCH_SIZE} that come one at a time.`,
  );
  const cluster = (await openPostgres(trial)).environment.INTURN_DATABASE_URL;
  for (const store of ["SQLite", "PostgreSQL"]) {
    for (const objects of [1000, 0]) {
      // PostgreSQL takes a transaction for each event of an object, so there fewer make a run as long.
      const events = store === "PostgreSQL" && objects > 0 ? 2000 : 20_000;
      const count = Math.ceil(trial.scaled(events) / BATCH_SIZE) * BATCH_SIZE;
      const row = `${store}: ${objectsLabel(objects).toLowerCase()}`;
      for (let round = 0; round < trial.options.rounds; round++) {
        const inbox = store === "SQLite" ? undefined : await emptied(cluster);
        const { answered, handled } = await measureBatches({ count, objects, batchSize: BATCH_SIZE, inbox });
        table.add(row, { Answered: answered, "Also handled": handled });
      }
      table.require(row, "Also handled", { atLeast: 10_000 });
    }
  }
  return [table];
};

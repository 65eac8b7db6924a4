import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Drill, until } from "../drill.js";
import { startPostgres } from "../postgres.js";
import { startTrial } from "../trial.js";

const LONGER_THAN_A_LEASE_MS = 15_000;

export const postgresRestart: Drill = async (run) => {
  const cluster = await startPostgres(run);
  const trial = await startTrial(run, { env: { INTURN_DATABASE_URL: cluster.url } });
  const rounds = run.scaled(8);
  for (let round = 0; round < rounds; round++) {
    const refusals = trial.publishers.refused + 20;
    // A server whose lease lapses forgets what it could not record, as in a crash.
    run.ledger.crashes++;
    await cluster.stop(round % 2 ? "immediate" : "fast");
    await until("publishes to get 503 with Retry-After", () => trial.publishers.refused >= refusals);
    assert(!(await trial.isReady()), "/readyz answered 200 without a database.");
    if (round % 8 === 1 || round % 8 === 2) await sleep(LONGER_THAN_A_LEASE_MS);
    await cluster.start();
    await until("/readyz to recover", trial.isReady);
    await trial.flow(300);
  }
  await trial.finish();
  return `${rounds} restarts, fast and immediate by turns. ${trial.publishers.refused} requests got 503.`;
};

import { setTimeout as sleep } from "node:timers/promises";
import type { Drill, Run } from "../drill.js";
import { startPostgres } from "../postgres.js";
import { startTrial } from "../trial.js";

async function killRepeatedly(run: Run, times: number, env?: Record<string, string>) {
  const trial = await startTrial(run, { env, perSecond: 400 });
  for (let kill = 0; kill < times; kill++) {
    // Most kills fall in full flow. Every fifth falls while the server is still picking up its backlog.
    if (kill % 5 !== 4) await trial.flow(20);
    await sleep((kill * 37) % 150);
    run.ledger.crashes++;
    await trial.server.restart();
  }
  await trial.finish();
  return `${times} SIGKILLs. The most that one repeated to a webhook was ${run.ledger.longestRewind}.`;
}

export const kills: Drill = (run) => killRepeatedly(run, run.scaled(200));

/** Few, because the next server waits for the lease of the killed one to lapse. */
export const postgresKills: Drill = async (run) =>
  killRepeatedly(run, run.scaled(6), { INTURN_DATABASE_URL: (await startPostgres(run)).url });

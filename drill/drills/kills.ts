import { setTimeout as sleep } from "node:timers/promises";
import type { Drill, Run } from "../drill.js";
import { startPostgres } from "../postgres.js";
import { startTrial, type TrialOptions } from "../trial.js";

async function killRepeatedly(run: Run, times: number, options?: TrialOptions) {
  const trial = await startTrial(run, { perSecond: 400, ...options });
  for (let kill = 0; kill < times; kill++) {
    // Most kills fall in full flow. Every fifth falls while the server is still picking up its backlog.
    if (kill % 5 !== 4) await trial.flow(20);
    await sleep((kill * 37) % 150);
    run.ledger.crashes++;
    await trial.server.restart();
  }
  await trial.finish();
  const batches = options?.batch ? ` The largest batch had ${trial.receiver.seen.largestBatch} events.` : "";
  return `${times} SIGKILLs. The most that one repeated to a webhook was ${run.ledger.longestRewind}.${batches}`;
}

export const kills: Drill = (run) => killRepeatedly(run, run.scaled(200));

/** A slow receiver, so that batches fill and most kills fall while one is in flight. */
const IN_BATCHES = { batch: { max_events: 50 }, answerAfterMs: 50, perSecond: 4000 };

export const batchKills: Drill = (run) => killRepeatedly(run, run.scaled(100), IN_BATCHES);

export const postgresBatchKills: Drill = async (run) =>
  killRepeatedly(run, run.scaled(3), { ...IN_BATCHES, env: { INTURN_DATABASE_URL: (await startPostgres(run)).url } });

/** Few, because the next server waits for the lease of the killed one to lapse. */
export const postgresKills: Drill = async (run) =>
  killRepeatedly(run, run.scaled(6), { env: { INTURN_DATABASE_URL: (await startPostgres(run)).url } });

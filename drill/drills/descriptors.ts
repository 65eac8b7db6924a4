import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Drill, until } from "../drill.js";
import { connectRaw } from "../raw-client.js";
import { startTrial } from "../trial.js";

/** Node opens modules in parallel, so with half as many the server does not start. */
const OPEN_FILES = 512;
const WEBHOOKS_PER_STREAM = 200;

/** More webhooks than there are descriptors want a socket at once, and each holds it for a while. */
export const manyWebhooks: Drill = async (run) => {
  const trial = await startTrial(run, {
    openFiles: OPEN_FILES,
    webhooksPerStream: WEBHOOKS_PER_STREAM,
    answerAfterMs: 100,
    perSecond: 4,
  });
  await trial.flow(run.scaled(60));
  await trial.finish();
  assert.equal(trial.publishers.unanswered, 0, "Deliveries left no descriptor for publishers.");
  return `${4 * WEBHOOKS_PER_STREAM} webhooks shared ${OPEN_FILES} descriptors.`;
};

/** Clients that connect and say nothing take every descriptor, while each attempt needs a new one. */
export const idleClients: Drill = async (run) => {
  const trial = await startTrial(run, { openFiles: OPEN_FILES, closesConnections: true });
  const { server } = trial;
  const rounds = run.scaled(5);
  let mostOpen = 0;
  for (let round = 0; round < rounds; round++) {
    const clients = Array.from({ length: 2 * OPEN_FILES }, () => connectRaw(run, server.url).resume());
    await until("the server to turn a client away", () => clients.some((client) => client.destroyed));
    // Latecomers take the descriptors that attempts give back.
    for (let late = 0; late < 200; late++) {
      clients.push(connectRaw(run, server.url).resume());
      mostOpen = Math.max(mostOpen, readdirSync(`/proc/${server.child.pid}/fd`).length);
      await sleep(20);
    }
    for (const client of clients) client.destroy();
    await trial.flow(200);
  }
  await trial.finish();
  assert(server.output().includes("EMFILE"), "No attempt ran out of descriptors, so the drill shows nothing.");
  return `${rounds} waves of idle clients, with up to ${mostOpen} of ${OPEN_FILES} descriptors open.`;
};

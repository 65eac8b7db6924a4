import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startServerProcess } from "../test/support/server-process.js";
import { type Run, until } from "./drill.js";
import type { Stream } from "./ledger.js";
import { type PublisherOptions, Publishers, typeOfStream } from "./publishers.js";
import { type ReceiverOptions, startReceiver } from "./receiver.js";

const STREAMS = 4;

export interface TrialOptions extends PublisherOptions, ReceiverOptions {
  env?: Record<string, string>;
  openFiles?: number;
  webhooksPerStream?: number;
  batch?: { max_events: number };
}

export type Trial = Awaited<ReturnType<typeof startTrial>>;

/** Starts `inturn serve`, a receiver and publishers, and resolves once events are arriving. */
export async function startTrial(run: Run, options: TrialOptions = {}) {
  const { ledger } = run;
  ledger.mostRepeatsPerCrash = Math.max(ledger.mostRepeatsPerCrash, 3 * (options.batch?.max_events ?? 1));
  const receiver = await startReceiver(run, options);
  const server = await startServerProcess(
    { INTURN_RETRY_SCHEDULE: "100ms,200ms,500ms,1s,1s,1s,1s,1s", ...options.env },
    { openFiles: options.openFiles },
  );
  run.defer(async () => {
    await server.stop();
    writeFileSync(join(run.folder, "server.log"), server.output());
  });

  const streams = Array.from({ length: STREAMS }, (): Stream => []);
  for (const [number, stream] of streams.entries()) {
    for (let made = 0; made < (options.webhooksPerStream ?? 2); made++) {
      const url = `${receiver.url}/${ledger.addWebhook(stream)}`;
      await server.api.post("/v1/webhooks", { url, events: [typeOfStream(number)], batch: options.batch });
    }
  }
  const publishers = new Publishers(server.api, ledger, options);
  run.defer(() => publishers.abandon());
  publishers.start(streams);

  /** Waits until this many more events are acknowledged, and as many more deliveries have arrived. */
  function flow(count: number) {
    const [acknowledged, delivered] = [ledger.acknowledged + count, ledger.delivered + count];
    return until(
      `${count} more events to be published and delivered`,
      () => ledger.acknowledged >= acknowledged && ledger.delivered >= delivered,
      () => Math.min(ledger.acknowledged, acknowledged) + Math.min(ledger.delivered, delivered),
    );
  }

  /** Waits for all that was published, and checks that only the receiver's own refusals counted as failures. */
  async function finish() {
    publishers.finish();
    await until(
      "the last events to be published and delivered",
      () => publishers.haveFinished && ledger.isDrained,
      () => ledger.delivered,
    );
    assert.deepEqual([...publishers.wrongAnswers], [], "A publish got an answer other than 202 or 503.");
    const { retries, refused } = receiver.seen;
    assert(retries <= refused, `Webhooks were blamed: ${retries} retries followed ${refused} refusals.`);
    const notices = await server.api.get("/v1/webhook-events?type=webhook.*");
    assert.deepEqual(notices.data, [], "Webhooks were blamed in notices.");
    assert.equal(await server.kill("SIGTERM"), 0, "The server did not stop cleanly.");
  }

  const isReady = async () => (await server.api.request("GET", "/readyz")).status === 200;

  await flow(20);
  return { server, receiver, publishers, flow, finish, isReady };
}

import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median } from "../statistics.js";
import { rawPost, sendLoad } from "../traffic/load.js";
import { deliveryMaker } from "./deliveries.js";

const SENDERS = 64;
const LONGEST_RUN_MS = 120_000;

interface Run {
  /** Events, and the objects that they are spread over. */
  count: number;
  objects: number;
  /** Batches come one at a time, as from a webhook in strict order. */
  batchSize?: number;
  /** By default a new SQLite file. */
  inbox?: string | undefined;
}

async function run(contender: "inturn" | "plain", { count: events, objects, batchSize, inbox }: Run) {
  const count = events / (batchSize ?? 1);
  const connections = batchSize ? 1 : SENDERS;
  const make = deliveryMaker(1000, objects, batchSize);
  const deliveries = await Promise.all(Array.from({ length: 2 * count }, (_, index) => make(index)));
  const requests = deliveries.map(({ headers, body }) => rawPost("/", headers, body));
  const folder = mkdtempSync(join(tmpdir(), "inturn-bench-inbox-"));
  const args = [contender, inbox ?? join(folder, "inbox.db"), String(events)];
  const server = fork(new URL("inbox-server.ts", import.meta.url), args, { execArgv: ["--import", "tsx"] });
  const exited = once(server, "exit");
  const signal = AbortSignal.timeout(LONGEST_RUN_MS);
  try {
    const [port] = await once(server, "message", { signal });
    const sendFrom = (first: number) =>
      Promise.all([
        sendLoad({ port, connections, count, request: (index) => requests[first + index] as Buffer }),
        // The message comes only when every event has been counted, so a lost one fails the run.
        once(server, "message", { signal }),
      ]);
    // The first half warms the receiver up.
    await sendFrom(0);
    const [{ startedAt, endedAt }] = await sendFrom(count);
    const perSecond = (end: number) => events / ((end - startedAt) / 1000);
    return { answered: perSecond(endedAt), handled: perSecond(performance.now()) };
  } finally {
    server.kill();
    await exited;
    rmSync(folder, { recursive: true });
  }
}

/** 1 KB events a second that come in batches, until the last is answered and until it is also handled. */
export const measureBatches = (settings: Run & { batchSize: number }) => run("inturn", settings);

/**
 * 1 KB deliveries a second from 64 senders. `inturn` counts until the last one is answered and has also been
 * through its handler; `inturnAnswered` only until the last answer. The baseline only stores.
 */
export async function measureInbox({ count, objects, rounds }: Record<"count" | "objects" | "rounds", number>) {
  const ours = [];
  const plain = [];
  for (let round = 0; round < rounds; round++) {
    ours.push(await run("inturn", { count, objects }));
    plain.push(await run("plain", { count, objects }));
  }
  const inturn = median(ours.map(({ handled }) => handled));
  const baseline = median(plain.map(({ answered }) => answered));
  const inturnAnswered = median(ours.map(({ answered }) => answered));
  return { inturn, inturnAnswered, baseline, ratio: inturn / baseline };
}

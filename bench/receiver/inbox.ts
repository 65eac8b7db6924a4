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

async function run(contender: "inturn" | "plain", count: number, objects: number) {
  const make = deliveryMaker(1000, objects);
  const deliveries = await Promise.all(Array.from({ length: 2 * count }, (_, index) => make(index)));
  const requests = deliveries.map(({ headers, body }) => rawPost("/", headers, body));
  const folder = mkdtempSync(join(tmpdir(), "inturn-bench-inbox-"));
  const args = [contender, join(folder, "inbox.db"), String(count)];
  const server = fork(new URL("inbox-server.ts", import.meta.url), args, { execArgv: ["--import", "tsx"] });
  const exited = once(server, "exit");
  const signal = AbortSignal.timeout(LONGEST_RUN_MS);
  try {
    const [port] = await once(server, "message", { signal });
    const sendFrom = (first: number) =>
      Promise.all([
        sendLoad({ port, connections: SENDERS, count, request: (index) => requests[first + index] as Buffer }),
        // The message comes only when every event has been counted, so a lost one fails the run.
        once(server, "message", { signal }),
      ]);
    // The first half warms the receiver up.
    await sendFrom(0);
    const [{ startedAt, endedAt }] = await sendFrom(count);
    const perSecond = (end: number) => count / ((end - startedAt) / 1000);
    return { answered: perSecond(endedAt), handled: perSecond(performance.now()) };
  } finally {
    server.kill();
    await exited;
    rmSync(folder, { recursive: true });
  }
}

/**
 * 1 KB deliveries a second from 64 senders. `inturn` counts until the last one is answered and has also been
 * through its handler; `inturnAnswered` only until the last answer. The baseline only stores.
 */
export async function measureInbox({ count, objects, rounds }: Record<"count" | "objects" | "rounds", number>) {
  const ours = [];
  const plain = [];
  for (let round = 0; round < rounds; round++) {
    ours.push(await run("inturn", count, objects));
    plain.push(await run("plain", count, objects));
  }
  const inturn = median(ours.map(({ handled }) => handled));
  const baseline = median(plain.map(({ answered }) => answered));
  const inturnAnswered = median(ours.map(({ answered }) => answered));
  return { inturn, inturnAnswered, baseline, ratio: inturn / baseline };
}

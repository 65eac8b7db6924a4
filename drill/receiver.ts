import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "./drill.js";
import type { Arrival, Ledger } from "./ledger.js";

export interface ReceiverOptions {
  /** Picks the attempts that get a 500. They do not count as delivered. */
  refuses?(arrival: Arrival, attempt: number): boolean;
  answerAfterMs?: number;
  /** What it answers with. */
  body?: string;
  /** Makes every attempt need a new socket. */
  closesConnections?: boolean;
}

/** Takes the deliveries of all webhooks on one loopback port. The path is the webhook's number in the ledger. */
export async function startReceiver(
  run: Pick<Run, "defer"> & { ledger: Pick<Ledger, "receive"> },
  options: ReceiverOptions = {},
) {
  const { refuses, answerAfterMs, closesConnections } = options;
  const seen = { refused: 0, retries: 0, signedAt: 0, largestBatch: 0 };
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    // A server that is killed may leave half a request.
    const body = await json(request).catch(() => undefined);
    if (!body) return void response.destroy();
    const arrivals = (String(request.headers["webhook-id"]).startsWith("batch:") ? body : [body]) as Arrival[];
    seen.largestBatch = Math.max(seen.largestBatch, arrivals.length);
    const attempt = Number(request.headers["x-kb-attempt"]);
    const isRefused = arrivals.some((arrival) => refuses?.(arrival, attempt));
    seen.signedAt = Number(request.headers["webhook-timestamp"]) * 1000;
    if (attempt > 1) seen.retries++;
    if (isRefused) seen.refused++;
    else for (const arrival of arrivals) run.ledger.receive(Number(request.url?.slice(1)), arrival);
    if (answerAfterMs) await sleep(answerAfterMs);
    response
      .writeHead(isRefused ? 500 : options.body ? 200 : 204, closesConnections ? { connection: "close" } : {})
      .end(options.body);
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  run.defer(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

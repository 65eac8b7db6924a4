import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

interface Reply {
  status: number;
  body: string;
  delayMs: number;
}

const accepted = (delayMs: number): Reply => ({ status: 200, body: '{"received":true}', delayMs });

const REPLIES: Record<string, () => Reply> = {
  "/healthy": () => accepted(randomInt(10, 35)),
  "/flaky": () =>
    randomInt(4) > 0
      ? accepted(randomInt(30, 110))
      : { status: 500, body: '{"error":"Timed out waiting for a database connection"}', delayMs: randomInt(90, 250) },
};

const dead = (): Reply => ({ status: 502, body: "<html><body><h1>502 Bad Gateway</h1></body></html>", delayMs: 5 });

/** Serves `/healthy`, `/flaky` and `/dead` on loopback. */
export async function startSampleReceivers() {
  const server = createServer((request, response) => {
    const { status, body, delayMs } = (REPLIES[request.url ?? ""] ?? dead)();
    request.resume();
    setTimeout(() => response.writeHead(status).end(body), delayMs);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}

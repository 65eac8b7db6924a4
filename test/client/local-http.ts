import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders & Record<string, string>;
  body: string;
}

type Handler = (request: Seen, response: ServerResponse, count: number) => unknown;

/** A loopback server that records its requests, and ends with the test. */
export async function localHttp(handle: Handler = (_, response) => response.writeHead(204).end(), port = 0) {
  const seen: Seen[] = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await text(request) } as Seen);
    await handle(seen.at(-1)!, response, seen.length);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

/** Passes every request on to `target`, and cuts the connection in place of the answers that `loses` picks. */
export function lossyProxy(target: string, loses: (request: Seen, count: number) => boolean, basePath = "") {
  return localHttp(async (request, response, count) => {
    const { method, url, headers, body } = request;
    const answer = await fetch(target + url.slice(basePath.length), { method, headers, body: body || undefined });
    const content = await answer.text();
    if (loses(request, count)) response.destroy();
    else response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" }).end(content);
  });
}

import { EventEmitter, once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: any;
}

export type Reply = number | { status: number; headers?: Record<string, string>; body?: string | Buffer };

/** A real receiver on loopback, for the length of the current test. Set `answer` to change what it says. */
export async function startSink(answer: (request: Received) => Reply | Promise<Reply> = () => 204) {
  const arrivals = new EventEmitter().setMaxListeners(0);
  const received: Received[] = [];
  let taken = 0;
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const isForm = request.headers["content-type"] === "application/x-www-form-urlencoded";
    const one = {
      path: request.url!,
      headers: request.headers,
      text: body,
      body: isForm ? undefined : JSON.parse(body),
    };
    received.push(one);
    const answering = sink.answer(one);
    arrivals.emit("arrival");
    const given = await answering;
    const reply = typeof given === "number" ? { status: given } : given;
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });

  const sink = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    received,
    answer,
    /** Waits for the next `count` requests that no earlier call has given. */
    async take(count: number) {
      taken += count;
      const end = taken;
      while (received.length < end) await once(arrivals, "arrival");
      return received.slice(end - count, end);
    },
    next: async () => (await sink.take(1))[0]!,
  };
  return sink;
}

import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { frameMessages, type OnMessage } from "./framing.js";

export interface SinkOptions {
  onRequest?: OnMessage;
  /** How long each answer takes. With `Infinity` the sink never answers. */
  delayMs?: number;
  /** Picks requests that get a 500 at once, and never reach `onRequest`. */
  refuses?(body: Buffer): boolean;
  tls?: { key: Buffer; cert: Buffer };
}

const OK = Buffer.from("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");
const FAILED = Buffer.from("HTTP/1.1 500 Internal Server Error\r\ncontent-length: 0\r\n\r\n");

/** A receiver on a loopback port that answers 200 as cheaply as it can. */
export async function startSink({ onRequest, delayMs = 0, refuses, tls }: SinkOptions = {}) {
  const sockets = new Set<Socket>();
  const serve = (socket: Socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
    const onMessage: OnMessage = (head, body) => {
      if (refuses?.(body)) return void socket.write(FAILED);
      if (delayMs === 0) socket.write(OK);
      else if (delayMs !== Infinity) setTimeout(() => socket.write(OK), delayMs);
      onRequest?.(head, body);
    };
    socket.on("data", frameMessages(onMessage));
  };
  const server = tls ? createTlsServer({ ...tls, noDelay: true }, serve) : createServer({ noDelay: true }, serve);
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return {
    url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    openSockets: () => sockets.size,
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      await once(server, "close");
    },
  };
}

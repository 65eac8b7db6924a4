import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { Transport } from "#dist/delivery/destinations/http/transport";
import { AddressGuard } from "#dist/delivery/network/address-guard";

/** Stands for a public host. Only stubbed diallers and proxies are given it, and they go to loopback instead. */
export const PUBLIC_ADDRESS = "93.184.215.14";
export const NO_CONTENT = "HTTP/1.1 204 No Content\r\n\r\n";

/** Listens until the test ends. `closed(n)` waits for the end of the nth connection. */
export async function listen(server, host = "127.0.0.1") {
  const sockets: Socket[] = [];
  const closings: Promise<unknown>[] = [];
  server.on("connection", (socket) => {
    sockets.push(socket.on("error", () => {}));
    closings.push(new Promise((resolve) => socket.on("close", resolve)));
  });
  await once(server.listen(0, host), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}/`, sockets, closed: (index = 0) => closings[index] };
}

export const httpReceiver = (handler, host?) => listen(createHttpServer(handler), host);

/** Calls `answer` with the socket and the count of requests before this one. */
export function rawReceiver(answer: (socket: Socket, count: number) => void) {
  let count = 0;
  return listen(
    createServer((socket) => socket.on("data", (data) => data.includes("POST ") && answer(socket, count++))),
  );
}

export function repeatUntilClosed(socket: Socket, text: string) {
  const timer = setInterval(() => socket.write(text), 5);
  socket.on("close", () => clearInterval(timer));
}

/** A dialler that notes each address it is asked for, and connects to loopback whatever it is. */
export function loopbackDialler() {
  const dialled: string[] = [];
  const dial = (address, port) => {
    dialled.push(address);
    return connect(port, "127.0.0.1");
  };
  return { dialled, dial };
}

export function sender({ resolve, allowHttp = false, ...options }: any = {}) {
  const guard = new AddressGuard({ allowNetworks: ["127.0.0.0/8", "::1"], allowHttp, resolve });
  const transport = new Transport({ guard, timeoutMs: 10_000, maxIdleSockets: 100, ...options });
  onTestFinished(() => transport.close());
  const send = (url, { allowPrivate = true, headers = [], body = "{}" }: any = {}) =>
    transport.send(transport.target(url, allowPrivate), { headers, body: Buffer.from(body) });
  return { transport, send };
}

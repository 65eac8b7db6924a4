import assert from "node:assert/strict";
import type { Socket } from "node:net";
import { LIMITS } from "../../src/protocol/limits.js";
import { OPERATOR_KEY } from "../../test/support/api.js";
import { type Drill, type Run, until } from "../drill.js";
import { connectRaw, publishHead } from "../raw-client.js";
import { startTrial } from "../trial.js";

function trickle(socket: Socket, first: string) {
  socket.write(first);
  const timer = setInterval(() => socket.write("a"), 500);
  socket.on("close", () => clearInterval(timer));
}

const OPENING = '{"type":"drill.never","data":"';

/** Ways of never finishing a request. */
const HABITS: Record<string, (socket: Socket) => void> = {
  "sends nothing": () => {},
  "trickles its headers": (socket) => trickle(socket, "POST /v1/events HTTP/1.1\r\nx-slow: "),
  "trickles its body": (socket) => trickle(socket, publishHead("content-length: 5000") + OPENING),
  "goes silent in a chunk": (socket) => socket.write(`${publishHead("transfer-encoding: chunked")}fff\r\n${OPENING}`),
  "goes silent in a large body": (socket) =>
    socket.write(publishHead(`content-length: ${LIMITS.eventBytes}`) + OPENING),
  "half-closes in its body": (socket) => socket.end(publishHead("content-length: 5000") + OPENING),
};

function hang(run: Run, url: string, each: number) {
  return Object.entries(HABITS).flatMap(([habit, begin]) =>
    Array.from({ length: each }, () => {
      const socket = connectRaw(run, url).resume();
      begin(socket);
      return { habit, socket };
    }),
  );
}

/** Asks for more than the sockets' buffers hold, and never reads it. */
function neverRead(run: Run, url: string) {
  const request = `GET /v1/webhook-events?limit=1000 HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${OPERATOR_KEY}\r\n\r\n`;
  connectRaw(run, url).pause().write(request.repeat(10));
}

export const slowClients: Drill = async (run) => {
  const trial = await startTrial(run, { eventBytes: 2000, perSecond: 100 });
  const { server, publishers } = trial;
  const each = run.scaled(100);

  const clients = hang(run, server.url, each);
  const stillOpen = () => new Set(clients.filter(({ socket }) => !socket.destroyed).map(({ habit }) => habit));
  await trial.flow(100);
  await until("slow clients to be cut off", () => stillOpen().size === 0).catch(() => {
    throw new Error(`A client is never cut off if it ${[...stillOpen()].join(", or ")}.`);
  });
  assert.equal(publishers.refused + publishers.unanswered, 0, "Slow clients got a healthy publisher refused.");

  hang(run, server.url, each);
  neverRead(run, server.url);
  await trial.flow(100);
  const signalledAt = performance.now();
  server.child.kill("SIGTERM");
  await until("the server to stop on SIGTERM", () => server.child.exitCode !== null);
  const seconds = Math.round((performance.now() - signalledAt) / 1000);
  assert.equal(server.child.exitCode, 0, "The server did not stop cleanly.");

  await server.restart();
  await trial.flow(100);
  const stored = await server.api.get("/v1/webhook-events?type=drill.never");
  assert.deepEqual(stored.data, [], "An unfinished request was stored.");
  await trial.finish();
  return `${clients.length} hanging clients were cut off. With as many again, SIGTERM took ${seconds} s.`;
};

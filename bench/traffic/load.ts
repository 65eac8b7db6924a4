import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { frameMessages } from "./framing.js";

export interface Answer {
  status: number;
  body: Buffer;
}

const SILENCE_LIMIT_MS = 60_000;

/** The bytes of a whole POST of JSON, whose body may come in parts. */
export function rawPost(path: string, headers: Record<string, string>, ...body: (string | Buffer)[]) {
  const parts = body.map((part) => (typeof part === "string" ? Buffer.from(part) : part));
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const all = { host: "127.0.0.1", "content-type": "application/json", ...headers, "content-length": length };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.concat([Buffer.from(`POST ${path} HTTP/1.1\r\n${lines.join("")}\r\n`), ...parts]);
}

/** One kept-alive connection to a loopback port, with one request in flight at a time. */
async function openConnection(port: number) {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  await once(socket, "connect");
  let waiting: { resolve(answer: Answer): void; reject(error: Error): void } | undefined;
  socket.on(
    "data",
    frameMessages((head, body) => waiting?.resolve({ status: Number(head.slice(9, 12)), body })),
  );
  const fail = () => waiting?.reject(new Error(`The server on port ${port} gave no answer.`));
  socket.on("error", fail).on("close", fail);
  socket.setTimeout(SILENCE_LIMIT_MS, () => socket.destroy());
  return {
    exchange: (request: Buffer) =>
      new Promise<Answer>((resolve, reject) => {
        waiting = { resolve, reject };
        if (socket.destroyed) fail();
        else socket.write(request);
      }),
    close: () => socket.destroy(),
  };
}

export interface Load {
  port: number;
  connections: number;
  count: number;
  /** Called in order of `index`, at the moment of sending. */
  request(index: number): Buffer;
  /** Called for each 2xx. Any other answer fails the load, except a 503, after which the request is sent again. */
  onAccepted?(index: number, answer: Answer): void;
  /** Spaces the requests evenly. Without it each connection sends as soon as it has its answer. */
  perSecond?: number;
}

const BACK_OFF_MS = 50;
const MOST_REFUSALS_IN_A_ROW = 200;

/** Times are `performance.now()`; `refused` counts the 503s. */
export async function sendLoad({ port, connections, count, request, onAccepted, perSecond }: Load) {
  const opened = await Promise.all(Array.from({ length: connections }, () => openConnection(port)));
  const startedAt = performance.now();
  let turns = 0;
  let sent = 0;
  let refused = 0;

  async function keepSending({ exchange }: (typeof opened)[number]) {
    while (turns < count) {
      const turn = turns++;
      if (perSecond) await sleep(Math.max(0, startedAt + (turn * 1000) / perSecond - performance.now()));
      const index = sent++;
      const bytes = request(index);
      let answer = await exchange(bytes);
      for (let tries = 0; answer.status === 503 && tries < MOST_REFUSALS_IN_A_ROW; tries++) {
        refused++;
        await sleep(BACK_OFF_MS);
        answer = await exchange(bytes);
      }
      if (answer.status >= 300) throw new Error(`Request ${index} was answered ${answer.status}: ${answer.body}`);
      onAccepted?.(index, answer);
    }
  }

  try {
    await Promise.all(opened.map(keepSending));
    return { startedAt, endedAt: performance.now(), refused };
  } finally {
    for (const connection of opened) connection.close();
  }
}

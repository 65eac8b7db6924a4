import { Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { parseTargetUrl } from "#dist/delivery/network/target-url";
import { freePort } from "../support/ports.js";
import {
  httpReceiver,
  loopbackDialler,
  NO_CONTENT,
  PUBLIC_ADDRESS,
  rawReceiver,
  repeatUntilClosed,
  sender,
} from "./transport-support.js";

const hasIpv6 = Object.values(networkInterfaces())
  .flat()
  .some((entry) => entry?.address === "::1");
const accepting = () => rawReceiver((socket) => socket.write(NO_CONTENT));
const failure = (error: RegExp, ownFault = false) => ({
  statusCode: null,
  error: expect.stringMatching(error),
  ownFault,
});

describe("requests", () => {
  test.each([
    ["a_b.example", "a_b.example"],
    ["bücher.example", "xn--bcher-kva.example"],
    ["[::1]", "[::1]"],
  ])("a URL on %s is sent as meant", async (written, host) => {
    const { port } = await httpReceiver(async (request, response) => {
      response.end(
        JSON.stringify({ method: request.method, url: request.url, ...request.headers, body: await text(request) }),
      );
    });
    const { send } = sender({ resolve: async () => ["127.0.0.1"], dial: loopbackDialler().dial });
    const { url, authorization } = parseTargetUrl(` http://u:p%40x@${written}:${port}/a b?p=%2Fa#part\n`);
    const answer = await send(url, { headers: ["authorization", authorization], body: '"ąž 😀"' });
    expect(answer).toMatchObject({ statusCode: 200, error: null, ownFault: false });
    expect(JSON.parse(answer.responseBody)).toMatchObject({
      method: "POST",
      url: "/a%20b?p=%2Fa",
      host: `${host}:${port}`,
      authorization: `Basic ${btoa("u:p@x")}`,
      "content-length": "11",
      body: '"ąž 😀"',
    });
  });

  test("a header that would break the request is not sent", async () => {
    const { url, sockets } = await accepting();
    await expect(sender().send(url, { headers: ["a", "b\nc"] })).rejects.toThrow(/Invalid character in header/);
    expect(sockets).toEqual([]);
  });
});

describe("answers", () => {
  const answerTo = async (bytes) => sender().send((await rawReceiver((socket) => socket.end(bytes, "latin1"))).url);

  test("a redirect is not followed", async () => {
    const elsewhere = await accepting();
    expect(await answerTo(`HTTP/1.1 307 Moved\r\nLocation: ${elsewhere.url}\r\n\r\n`)).toMatchObject({
      statusCode: 307,
    });
    expect(elsewhere.sockets).toHaveLength(0);
  });

  test.each([
    [
      "Retry-After",
      "HTTP/1.1 429 Slow\r\nA: retry-after\r\nRETRY-AFTER: 7\r\n\r\n",
      { statusCode: 429, retryAfter: "7" },
    ],
    ["binary", "HTTP/1.1 200 OK\r\n\r\n\x1f\x8b\x00\xff", { statusCode: 200, responseBody: "\x1f\ufffd\ufffd\ufffd" }],
    ["a long body", `HTTP/1.0 500 No\r\n\r\n${"x".repeat(9000)}`, { statusCode: 500, responseBody: "x".repeat(4096) }],
    [
      "a cut-off body",
      "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab",
      { statusCode: 200, error: null, responseBody: "ab" },
    ],
    ["early hints", `HTTP/1.1 103 Early Hints\r\n\r\n${NO_CONTENT}`, { statusCode: 204, error: null }],
    ["an upgrade", "HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", failure(/switch protocols/)],
    ["another protocol", "SSH-2.0-OpenSSH\r\n", failure(/not valid HTTP/)],
    ["nothing", "", failure(/closed before an answer/)],
  ])("%s", async (_name, bytes, expected) => {
    expect(await answerTo(bytes)).toMatchObject(expected);
  });

  test.each([
    ["an endless", "x".repeat(32_768)],
    ["a dripping", "x"],
  ])("200 with %s body succeeds and releases the socket", async (_name, piece) => {
    const receiver = await rawReceiver((socket) => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      repeatUntilClosed(socket, piece);
    });
    const answer = await sender({ timeoutMs: 600_000 }).send(receiver.url);
    expect(answer).toMatchObject({ statusCode: 200, error: null, responseBody: expect.stringMatching(/^x{1,4096}$/) });
    await receiver.closed();
  });
});

describe("the deadline", () => {
  test.each([
    ["endless 102 answers", "HTTP/1.1 102 Processing\r\n\r\n"],
    ["silence", ""],
  ])("ends %s and releases the socket", async (_name, piece) => {
    const receiver = await rawReceiver((socket) => repeatUntilClosed(socket, piece));
    expect(await sender({ timeoutMs: 500 }).send(receiver.url)).toMatchObject(
      failure(/after 0.5 s, waiting for an answer/),
    );
    await receiver.closed();
  });

  test("does not blame a receiver whose answer came while the sender was stalled", async () => {
    const receiver = await rawReceiver((socket) => {
      socket.write(NO_CONTENT);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
    });
    expect(await sender({ timeoutMs: 500 }).send(receiver.url)).toMatchObject({ statusCode: 204, error: null });
  });

  test("covers the look-up, and a late address is not dialled", async () => {
    let answer;
    const { dial, dialled } = loopbackDialler();
    const { send } = sender({ timeoutMs: 20, dial, resolve: () => new Promise((resolve) => (answer = resolve)) });
    expect(await send("http://slow.example/")).toMatchObject(failure(/host name to resolve/));
    answer(["127.0.0.1"]);
    await new Promise(setImmediate);
    expect(dialled).toEqual([]);
  });

  test.each(["127.0.0.1", "localhost"])("covers connecting to %s", async (host) => {
    const socket = new Socket();
    const answer = await sender({ timeoutMs: 50, dial: () => socket }).send(`http://${host}/`);
    expect(answer).toMatchObject(failure(/connection to open/));
    await expect.poll(() => socket.destroyed).toBe(true);
  });
});

describe("connections", () => {
  test.each(["end", "resetAndDestroy"])("a reused one that meets %s gets one resend, on a new one", async (close) => {
    const receiver = await rawReceiver((socket, count) => (count === 2 ? socket[close]() : socket.write(NO_CONTENT)));
    const { send } = sender();
    await Promise.all([send(receiver.url), send(receiver.url)]);
    expect(await send(receiver.url)).toMatchObject({ statusCode: 204, error: null });
    expect(receiver.sockets).toHaveLength(3);
  });

  test.each([
    ["a second time", "", 2],
    ["once an answer has begun", "HTTP/1.1 2", 1],
  ])("there is no resend %s", async (_name, bytes, connections) => {
    const receiver = await rawReceiver((socket, count) => (count === 0 ? socket.write(NO_CONTENT) : socket.end(bytes)));
    const { send } = sender();
    await send(receiver.url);
    expect(await send(receiver.url)).toMatchObject(failure(/closed/));
    expect(receiver.sockets).toHaveLength(connections);
  });

  test.each([NO_CONTENT, "HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n", `${NO_CONTENT}HTTP/1.1 408 Idle\r\n\r\n`])(
    "a receiver that closes after each %j fails no send",
    async (bytes) => {
      const { url } = await rawReceiver((socket) => socket.end(bytes));
      const { send } = sender();
      for (let count = 0; count < 20; count++) expect(await send(url)).toMatchObject({ statusCode: 204 });
    },
  );

  test("no request waits behind another to the same origin", async () => {
    const held: Socket[] = [];
    const { url } = await rawReceiver((socket) => {
      if (held.push(socket) === 50) for (const each of held) each.write(NO_CONTENT);
    });
    const { send } = sender();
    const answers = await Promise.all(Array.from({ length: 50 }, () => send(url)));
    expect(answers.map((answer) => answer.statusCode)).toEqual(Array(50).fill(204));
  });

  test("one is reused, and past the limit the longest idle is closed", async () => {
    const [first, second, third] = [await accepting(), await accepting(), await accepting()];
    const { send } = sender({ maxIdleSockets: 2 });
    for (const { url } of [first, second, first, third]) await send(url);
    await second.closed();
    await send(first.url);
    expect(first.sockets).toHaveLength(1);
  });

  test("none is kept when the limit is zero", async () => {
    const receiver = await accepting();
    expect(await sender({ maxIdleSockets: 0 }).send(receiver.url)).toMatchObject({ statusCode: 204 });
    await receiver.closed();
  });

  test("closing ends idle and busy ones, and blames no webhook", async () => {
    const { transport, send } = sender();
    const [idle, busy] = [await accepting(), await rawReceiver(() => transport.close())];
    await send(idle.url);
    expect(await send(busy.url)).toMatchObject(failure(/stopped/, true));
    await Promise.all([idle.closed(), busy.closed()]);
    expect(await send(idle.url)).toMatchObject(failure(/stopped/, true));
  });

  test("a refusal is named without the address", async () => {
    expect(await sender().send(`http://localhost:${await freePort()}/`)).toMatchObject(failure(/^\D+refused\D+$/));
  });

  test.each([
    ["EMFILE", "127.0.0.1", true],
    ["EADDRNOTAVAIL", "127.0.0.1", true],
    ["EADDRNOTAVAIL", "[::1]", false],
  ])("%s on %s is the sender's fault: %s", async (code, host, ownFault) => {
    const dial = (address) => new Socket().destroy(Object.assign(new Error(), { code, address }));
    expect(await sender({ dial }).send(`http://${host}/`)).toMatchObject({ statusCode: null, ownFault });
  });
});

describe("addresses", () => {
  test.each(["127.0.0.1", ...(hasIpv6 ? ["::1"] : [])])("localhost reaches an app on %s alone", async (host) => {
    const { port } = await httpReceiver((_request, response) => response.end(), host);
    expect(await sender().send(`http://localhost:${port}/`)).toMatchObject({ statusCode: 200 });
  });

  test.each(["first", "second"])(
    "while the first address is slow both are tried, and the %s can win",
    async (winner) => {
      const { port } = await accepting();
      const sockets = { first: new Socket(), second: new Socket() };
      const dial = (address) => {
        if (address === "127.0.0.1") return sockets.first;
        sockets[winner].connect(port, "127.0.0.1");
        return sockets.second;
      };
      expect(await sender({ dial }).send(`http://localhost:${port}/`)).toMatchObject({ statusCode: 204 });
      expect(sockets[winner === "first" ? "second" : "first"].destroyed).toBe(true);
    },
  );

  test("each new connection dials only what the guard has just passed", async () => {
    const { port } = await rawReceiver((socket) => socket.end(NO_CONTENT));
    const answers = [["169.254.1.1", PUBLIC_ADDRESS], ["127.0.0.1"], []];
    const { dial, dialled } = loopbackDialler();
    const { send } = sender({ allowHttp: true, dial, resolve: async () => answers.shift() });
    const sendTo = (host) => send(`http://${host}:${port}/`, { allowPrivate: false });
    expect(await sendTo("hooks.example")).toMatchObject({ statusCode: 204 });
    expect(await sendTo("hooks.example")).toMatchObject(failure(/^\D+private\D+$/));
    expect(await sendTo("hooks.example")).toMatchObject(failure(/does not resolve/));
    expect(await sendTo("127.0.0.1")).toMatchObject(failure(/private/));
    expect(dialled).toEqual([PUBLIC_ADDRESS]);
  });

  test("a connection to a private address serves no ordinary org", async () => {
    const { url } = await accepting();
    const { send } = sender({ allowHttp: true });
    expect(await send(url)).toMatchObject({ statusCode: 204 });
    expect(await send(url, { allowPrivate: false })).toMatchObject(failure(/private/));
  });
});

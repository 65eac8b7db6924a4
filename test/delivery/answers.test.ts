import { execFile } from "node:child_process";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AnswerReader } from "#dist/delivery/destinations/http/answer-reader";
import { SendError } from "#dist/delivery/network/send-errors";
import { programs } from "../support/programs.js";
import { NO_CONTENT, rawReceiver, sender } from "./transport-support.js";

const ok = (headers: string) => `HTTP/1.1 200 OK\r\n${headers}\r\nContent-Length: 2\r\n\r\nok`;
const CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
const answering = (bytes: string) => rawReceiver((socket) => socket.write(bytes, "latin1"));

const SLOPPY = {
  "a control byte in a cookie": ok("Set-Cookie: a=\x01b"),
  "bare line feeds": "HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
  "one bare line feed": ok("A: b\nC: d"),
  "a bare carriage return": ok("A: b\rc"),
  "one header of 20 KB": ok(`A: ${"x".repeat(20_000)}`),
  "20 KB of headers": ok(`${`A: ${"x".repeat(95)}\r\n`.repeat(200)}B: c`),
  "a space in a name": ok("Powered By: x"),
  "a space before a colon": ok("A : b"),
  "a name outside ASCII": ok("\xc4: b"),
  "a folded header": ok("A: b\r\n c"),
  "a repeated length": ok("Content-Length: 2"),
  "a length and chunks":
    "HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
  "more than its length": `${ok("A: b")}\r\n`,
  "a 204 with a body": "HTTP/1.1 204 OK\r\nContent-Length: 2\r\n\r\nok",
  "100 Continue first": `HTTP/1.1 100 Continue\r\n\r\n${NO_CONTENT}`,
};

describe.each(Object.entries(SLOPPY))("an answer with %s", (_name, bytes) => {
  test("is decided by its status, and its connection is dropped", async () => {
    const receiver = await answering(bytes);
    const { statusCode, error } = await sender().send(receiver.url);
    expect([statusCode, error]).toEqual([bytes.includes(" 204 ") ? 204 : 200, null]);
    await receiver.closed();
  });

  test.skipIf(!programs.curl)("reads as it does to curl", async () => {
    const { url } = await answering(bytes);
    const { responseBody, statusCode } = await sender().send(url);
    const curl = await promisify(execFile)(programs.curl!, [
      "-s",
      "--noproxy",
      "*",
      "-d",
      "x",
      "-w",
      "%{http_code}",
      url,
    ]);
    expect(responseBody + statusCode).toBe(curl.stdout);
  });
});

test.each([
  ["a length", ok("A: b")],
  ["chunks and trailers", `${CHUNKED}1;x=y\r\no\r\n1\r\nk\r\n0\r\nA: b\r\n\r\n`],
  ["early hints", `HTTP/1.1 103 Early Hints\r\nContent-Length: 7\r\n\r\n${ok("A: b")}`],
  ["HTTP/1.0 with keep-alive", "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 2\r\n\r\nok"],
])("a tidy answer with %s keeps its connection", async (_name, bytes) => {
  const receiver = await answering(bytes);
  const { send } = sender();
  for (const _ of [1, 2]) expect(await send(receiver.url)).toMatchObject({ statusCode: 200, responseBody: "ok" });
  expect(receiver.sockets).toHaveLength(1);
});

test.each([
  ["that the receiver will soon close", ok("Keep-Alive: timeout=1")],
  ["whose keep-alive runs out", ok("Keep-Alive: timeout=2")],
  ["of HTTP/1.0", "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"],
  ["with a broken chunk", `${CHUNKED}-5\r\nhello\r\n`],
  ["with headers past the limit", ok(`A: ${"x".repeat(500_000)}`)],
])("a connection %s is closed, and the status stands", async (_name, bytes) => {
  const receiver = await answering(bytes);
  expect(await sender({ timeoutMs: 600_000 }).send(receiver.url)).toMatchObject({ statusCode: 200, error: null });
  await receiver.closed();
});

test("interim answers past the limit are a failure", async () => {
  const { url } = await answering("HTTP/1.1 102 Processing\r\n\r\n".repeat(6000));
  expect((await sender({ timeoutMs: 600_000 }).send(url)).error).toMatch(/no final status in its first 128 KiB/);
});

test("a body of control bytes is cut until it takes at most 8 KiB in JSON", async () => {
  const { url } = await answering(`HTTP/1.1 500 No\r\nContent-Length: 5000\r\n\r\n${"\x01".repeat(5000)}`);
  expect((await sender().send(url)).responseBody).toBe("\x01".repeat(1024));
});

test.each([
  ["https://www.example.com/hooks/", "https://www.example.com/hooks/"],
  ["https://user:secret@example.com/login?token=secret#secret", "https://example.com/login"],
  ["/caf\xc3\xa9\x1b", "/caf%C3%A9%1B"],
  [`/${"x".repeat(600)}`, "a very long address"],
])("a redirect to %j names its target", async (location, named) => {
  const { url } = await answering(`HTTP/1.1 308 Moved\r\nLocation: ${location}\r\nContent-Length: 0\r\n\r\n`);
  const answer = await sender().send(url);
  expect(answer).toMatchObject({ statusCode: 308, error: expect.stringContaining(`redirects to ${named} (308).`) });
});

test("any bytes, however they are split, give one result or a plain error", () => {
  function read(pieces: string[]) {
    const reader = new AnswerReader(8);
    try {
      const ended = pieces.some((piece) => reader.read(Buffer.from(piece, "latin1")));
      return [ended, reader.statusCode, reader.body?.toString("latin1"), reader.retryAfter];
    } catch (error) {
      expect(error).toBeInstanceOf(SendError);
      return "refused";
    }
  }
  const parts = fc.constantFrom(
    ...["HTTP/1.1 200 OK\r\n", "HTTP/1.1 100 Go\r\n", CHUNKED, "Content-Length: 3\r\n", "Content-Length: -1\n"],
    ...["Retry-After: 7\r\n", "\r\n", "\n", "3\r\nabc\r\n", "0\r\n", "ffffffffff\r\n", "x", ":", "\xff"],
  );
  const answers = fc.tuple(fc.constantFrom("", "HTTP/1.1 500 No\r\n", CHUNKED), fc.array(parts, { maxLength: 12 }));
  const property = fc.property(answers, ([start, rest]) => {
    const bytes = start + rest.join("");
    expect(read([...bytes])).toEqual(read([bytes]));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { describe, expect, onTestFinished, test } from "vitest";
import { expressHandler, fastifyPlugin, fetchHandler, nodeHandler } from "#dist/receiver/index";
import { envelope, listen, newInbox, OTHER_SECRET, signed, testReceiver } from "./support.js";

const serveHono = (app) => listen(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

const FRAMEWORKS = {
  "node:http": (receiver) => listen(nodeHandler(receiver)),
  Express: (receiver) => listen(express().post("/hooks", expressHandler(receiver)).use(express.json())),
  "Express with express.raw": (receiver) =>
    listen(express().post("/hooks", express.raw({ type: "*/*" }), expressHandler(receiver))),
  "Express with express.text": (receiver) =>
    listen(express().post("/hooks", express.text({ type: "*/*" }), expressHandler(receiver))),
  "Express with rawBody kept as text": (receiver) => {
    const verify = (request, _, bytes) => Object.assign(request, { rawBody: bytes.toString() });
    return listen(express().use(express.json({ verify })).post("/hooks", expressHandler(receiver)));
  },
  "node:http with an encoding set": (receiver) =>
    listen((request, response) => nodeHandler(receiver)(request.setEncoding("utf8"), response)),
  Fastify(receiver) {
    const app = Fastify({ forceCloseConnections: true }).register(fastifyPlugin(receiver), { prefix: "/hooks" });
    onTestFinished(() => app.close());
    return app.listen({ host: "127.0.0.1", port: 0 });
  },
  Hono(receiver) {
    const handle = fetchHandler(receiver);
    return serveHono(new Hono().post("/hooks", (context) => handle(context.req.raw)));
  },
};

async function serve(framework) {
  const seen = [];
  const receiver = testReceiver({ inbox: await newInbox(), mode: "background", maxBodyBytes: 2000 });
  receiver.on("*", ({ data }) => seen.push(data));
  return { receiver, seen, url: `${await framework(receiver)}/hooks` };
}

/** Sends each piece as a chunk of its own, with no Content-Length. */
async function postInPieces(url: string, headers, pieces: Buffer[]) {
  const request = httpRequest(url, { method: "POST", headers });
  const answered = once(request, "response");
  for (const piece of pieces) await new Promise((written) => request.write(piece, written));
  request.end();
  return (await answered)[0].resume().statusCode;
}

describe.each(Object.entries(FRAMEWORKS))("in %s", (_, framework) => {
  test("a delivery and its duplicate get 204, and a forgery 400", async () => {
    const { url, receiver, seen } = await serve(framework);
    const event = envelope({ data: "real" });
    const request = await signed(event);
    request.headers["content-type"] = "application/json; charset=UTF-8";
    expect([(await fetch(url, request)).status, (await fetch(url, request)).status]).toEqual([204, 204]);
    const forged = await fetch(url, await signed(envelope({ data: "forged" }), "e2", OTHER_SECRET));
    expect(await forged.json()).toMatchObject({ status: 400, code: "no_matching_signature" });
    expect((await fetch(url, { method: "POST" })).status).toBe(400);
    await receiver.drain();
    expect(seen).toEqual(["real"]);
  });

  test("a body split inside a character is joined before it is decoded", async () => {
    const { url, seen } = await serve(framework);
    const { body, headers } = await signed(envelope({ data: { t: "ąž مرحبا 😀" } }));
    const bytes = Buffer.from(body);
    const middle = bytes.indexOf("😀") + 2;
    expect(await postInPieces(url, headers, [bytes.subarray(0, middle), bytes.subarray(middle)])).toBe(204);
    await expect.poll(() => seen).toEqual([{ t: "ąž مرحبا 😀" }]);
  });

  test("a body at the limit passes, and one byte more gets 413, declared or not", async () => {
    const { url } = await serve(framework);
    expect((await fetch(url, await signed("{}".padEnd(2000), "e1"))).status).toBe(204);
    const over = await signed("{}".padEnd(2001), "e2");
    expect((await fetch(url, over)).status).toBe(413);
    expect(await postInPieces(url, over.headers, [Buffer.from(over.body)])).toBe(413);
  });

  test("a closed receiver answers 503 with Retry-After", async () => {
    const { url, receiver } = await serve(framework);
    await receiver.close();
    const { status, headers } = await fetch(url, await signed(envelope()));
    expect([status, headers.get("retry-after")]).toEqual([503, "5"]);
  });
});

test.each([
  ["Express", (receiver) => listen(express().use(express.json()).post("/hooks", expressHandler(receiver)))],
  [
    "Hono",
    (receiver) =>
      serveHono(new Hono().post("/hooks", ({ req }) => req.json().then(() => fetchHandler(receiver)(req.raw)))),
  ],
])("in %s, a JSON middleware that read the body first gets a 500 that says so", async (_, framework) => {
  const { url, receiver } = await serve(framework);
  const answer = await fetch(url, await signed(envelope()));
  expect(await answer.json()).toMatchObject({ status: 500, detail: expect.stringContaining("JSON middleware") });
  expect(receiver.logs).toEqual([expect.stringContaining("JSON middleware")]);
});

test("Fastify's other routes keep their JSON parser", async () => {
  const app = Fastify().register(fastifyPlugin(testReceiver({})), { prefix: "/hooks" });
  app.post("/echo", async ({ body }) => body);
  expect((await app.inject({ method: "POST", url: "/echo", body: { a: 1 } })).json()).toEqual({ a: 1 });
});

test("the Fetch adapter makes the user choose a mode", async () => {
  expect(() => fetchHandler(testReceiver({}))).toThrow("Choose a mode");
  const handle = fetchHandler(testReceiver({ mode: "inline" }).on("*", () => {}));
  expect((await handle(new Request("http://localhost/", await signed(envelope())))).status).toBe(204);
  expect((await handle(new Request("http://localhost/"))).status).toBe(405);
});

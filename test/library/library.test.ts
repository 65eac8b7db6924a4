import { once } from "node:events";
import { createServer } from "node:http";
import express from "express";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { createInturn, InturnError, jsonText } from "#dist/server/index";
import { apiAt } from "../support/api.js";
import { hasPostgres } from "../support/postgres.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

async function serve(listener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function subscribed(store: string, options = {}) {
  const [server, sink] = [await startTestServer(store, options), await startSink()];
  await server.inturn.client.webhooks.create({ url: sink.url, events: ["*"] });
  return { server, inturn: server.inturn, sink };
}

describe.each(STORES)("on %s", (store) => {
  test("publish keeps data, shares its keys with HTTP, and refuses as HTTP does", async () => {
    const { server, inturn, sink } = await subscribed(store);
    const event = { type: "tick", data: jsonText('{"n":9007199254740993}'), object: { type: "o", id: 7 } };
    const published = await inturn.publish(event, { idempotencyKey: "k" });
    const body = '{"type":"tick","data":{"n":9007199254740993},"object":{"type":"o","id":"7"}}';
    expect(await server.api.post("/v1/events", body, { headers: { "idempotency-key": "k" } })).toEqual(published);
    expect((await sink.next()).text).toContain('"data":{"n":9007199254740993}');

    for (const [bad, options, status] of [
      [{ type: "a b", data: 1 }, {}, 422],
      [{ type: "webhook.paused", data: 1 }, {}, 422],
      [{ type: "tick" }, {}, 422],
      [{ type: "tick", data: 1, objet: {} }, {}, 422],
      [{ type: "tick", data: "x".repeat(2 ** 20) }, {}, 413],
      [{ type: "tick", data: 1 }, { idempotencyKey: "k" }, 422],
      [{ type: "tick", data: 1 }, { org: "nobody" }, 404],
    ]) {
      const error = await inturn.publish(bad, options).catch((thrown) => thrown);
      expect([error instanceof InturnError, error.status]).toEqual([true, status]);
    }
  });

  test("the client manages orgs, and publish then wants one named", async () => {
    const { inturn } = await startTestServer(store);
    await inturn.client.orgs.put("acme", { name: "Acme" });
    await expect(inturn.publish({ type: "tick", data: 1 })).rejects.toMatchObject({ code: "org_required" });
    const { id } = await inturn.publish({ type: "tick", data: 1 }, { org: "acme" });
    expect((await inturn.client.forOrg("acme").events.get(id)).data).toBe(1);
    await expect(inturn.client.forOrg("default").events.get(id)).rejects.toMatchObject({ status: 404 });
    await inturn.client.orgs.delete("acme");
    await expect(inturn.client.orgs.get("acme")).rejects.toMatchObject({ status: 404 });
  });

  test.each(["node:http", "Express"])("the handler serves under a path in %s", async (host) => {
    const { inturn, sink } = await subscribed(store, host === "Express" ? {} : { basePath: "hooks/" });
    const origin = await serve(host === "Express" ? express().use("/hooks", inturn.handler) : inturn.handler);
    const api = apiAt(`${origin}/hooks`);
    const { id } = await api.post("/v1/events", { type: "tick", data: 1 });
    expect((await sink.next()).body.id).toBe(id);
    expect((await api.get("/v1/webhook-events?type=tick")).data).toHaveLength(1);
    expect((await api.request("GET", "/v1/webhooks", undefined, { key: null })).status).toBe(401);
    expect((await api.post("/v1/console-links", { role: "viewer" })).url).toMatch(`${origin}/hooks/#`);
    expect((await fetch(`${origin}/hooks`, { redirect: "manual" })).headers.get("location")).toBe("/hooks/");

    await inturn.stop();
    expect((await api.request("GET", "/readyz")).status).toBe(503);
  });

  test("it can be stopped and started, also without waiting in between", async () => {
    const { inturn, sink } = await subscribed(store);
    const underWay = inturn.publish({ type: "tick", data: 1 });
    await Promise.all([underWay, inturn.stop(), inturn.stop()]);
    await expect(inturn.publish({ type: "tick", data: 0 })).rejects.toThrow("Await start() first");
    await expect(inturn.client.webhooks.get("any")).rejects.toThrow("Await start() first");
    await Promise.all([inturn.start(), inturn.stop(), inturn.start(), inturn.start()]);
    await inturn.publish({ type: "tick", data: 2 });
    expect((await sink.take(2)).map(({ body }) => body.data)).toEqual([1, 2]);
  });
});

test("a body parser ahead of the handler is named as the cause", async () => {
  const { inturn } = await startTestServer("sqlite");
  const api = apiAt(await serve(express().use(express.json()).use(inturn.handler)));
  await expect(api.post("/v1/events", { type: "tick", data: 1 })).rejects.toThrow("before any body parser");
});

test("a mistyped option, or a transaction without PostgreSQL, is refused", async () => {
  expect(() => createInturn({ dataDirectory: "data" })).toThrow("dataDirectory is not a setting");
  await expect(createInturn().publish({ type: "a", data: 1 }, { transaction: {} })).rejects.toThrow(
    "needs Inturn on PostgreSQL",
  );
});

test.skipIf(!hasPostgres)("publish joins a pg transaction, also in a process that has not started", async () => {
  const { server, sink } = await subscribed("postgres");
  const inturn = createInturn(server.settings);
  const transaction = new pg.Client(server.settings.databaseUrl);
  await transaction.connect();
  onTestFinished(() => transaction.end());
  for (const end of ["rollback", "commit"]) {
    await transaction.query("begin");
    await expect(inturn.publish({ type: "a b", data: 1 }, { transaction })).rejects.toMatchObject({ status: 422 });
    await inturn.publish({ type: "tick", data: end, object: { type: "o", id: 7 } }, { transaction, org: "default" });
    await transaction.query(end);
  }
  expect((await sink.next()).body).toMatchObject({ data: "commit", sequence: 1, object: { type: "o", id: "7" } });
});

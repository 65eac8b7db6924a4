import { describe, expect, it } from "vitest";
import { createClient, jsonText } from "#dist/client/index";
import { operations } from "#dist/protocol/api/operations";
import { localHttp, lossyProxy } from "./local-http.js";
import { collect, sharedServer } from "./server.js";

const server = sharedServer();
const EXACT = '{"z":9007199254740993,"b":1.10,"c":1e400,"2":0,"data":"\\"}"}';
const numbered = (count: number) => Array.from({ length: count }, (_, data) => ({ type: "count.up", data }));

it("has a call for every operation, which the server accepts", async () => {
  const reached = new Set<string>();
  const recording = (url: string, init: RequestInit) => {
    const matching = Object.entries<any>(operations).filter(
      ([, { method, path }]) =>
        method === init.method && new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+")}$`).test(new URL(url).pathname),
    );
    reached.add(matching[0]![0]);
    return fetch(url, init);
  };
  const { uid } = await server.newOrg();
  const client = createClient({ url: server.url, apiKey: server.key, org: uid, fetch: recording });
  const app = await localHttp();

  await client.orgs.put(uid, { name: "Renamed" });
  await client.orgs.setAdminEmails(["ops@example.com"]);
  expect(await client.orgs.get(uid)).toMatchObject({ name: "Renamed", admin_emails: ["ops@example.com"] });
  expect((await client.orgs.list({ search: "Renamed" })).data).toHaveLength(1);
  await client.eventTypes.declare("tour.step", { description: "A step." });
  expect((await client.eventTypes.list()).data).toContainEqual(expect.objectContaining({ name: "tour.step" }));
  await client.eventTypes.declareAll([{ name: "tour.typo", example: jsonText(EXACT) }]);
  expect((await client.eventTypes.list()).data).toContainEqual(expect.objectContaining({ example_text: EXACT }));
  await client.eventTypes.delete("tour.typo");

  const { id } = await client.webhooks.create({ url: app.url, events: ["*"] });
  expect((await client.webhooks.update(id, { uid: "tour" })).uid).toBe("tour");
  expect((await client.webhooks.test("tour", { data: jsonText(EXACT) })).ok).toBe(true);
  expect(app.seen[0]!.body).toContain(EXACT);
  const template = { body: "{{ data | json }}" };
  expect((await client.webhooks.previewTemplate({ template, data: jsonText(EXACT) })).body).toBe(EXACT);
  await client.webhooks.rotateSecret(id);
  expect((await client.webhooks.revokePreviousSecret(id)).previous_secret_expires_at).toBeNull();
  await client.webhooks.pause(id);
  expect((await client.webhooks.list({ status: "paused" })).data).toHaveLength(1);

  const event = await client.events.publish({ type: "tour.step", data: 1 });
  await client.events.publishBatch([{ type: "tour.step", data: 2 }]);
  expect((await client.events.list()).data.map(({ data }) => data)).toEqual([1, 2]);
  const [delivery] = (await client.events.deliveries(event.id)).data;
  expect((await client.webhooks.queue(id)).head.id).toBe(delivery.id);
  await client.deliveries.skip(id, delivery.id);
  expect((await client.deliveries.list(id, { status: "skipped" })).data).toHaveLength(1);
  const replay = await client.deliveries.replay(id, { since: "2020-01-01", status: "skipped" });
  await expect.poll(() => client.jobs.get(replay.id)).toMatchObject({ status: "done", processed: 1 });
  await client.webhooks.resume(id);
  await expect.poll(() => client.deliveries.get(id, delivery.id)).toMatchObject({ status: "succeeded" });
  await client.deliveries.redeliver(id, delivery.id);
  await expect.poll(() => app.seen.length).toBe(4);
  expect((await client.webhooks.get(id)).status).toBe("active");
  expect((await client.stats.get()).webhooks.active).toBe(1);
  expect((await client.auditLog.list({ target: id })).data.at(-1).action).toBe("webhook.created");

  const erasure = await client.erasures.create({ event_ids: [event.id] });
  await expect.poll(() => client.erasures.get(erasure.id)).toMatchObject({ status: "done" });
  expect((await client.events.get(event.id)).data_text).toBe("null");
  expect((await client.rejectedEvents.list()).data).toEqual([]);
  await expect(client.rejectedEvents.retry(1)).rejects.toMatchObject({ code: "not_found" });
  await expect(client.rejectedEvents.discard(1)).rejects.toMatchObject({ code: "not_found" });

  const key = await client.keys.create({ name: "tour", role: "viewer", scopes: ["events:read"] });
  expect((await client.keys.list()).data.map((each) => each.id)).toContain(key.id);
  await client.keys.revoke(key.id);
  const link = new URL((await client.console.createLink()).url);
  const anonymous = createClient({ url: server.url, fetch: recording });
  const { token } = await anonymous.console.createSession(link.hash.replace("#link=", ""));
  const session = createClient({ url: server.url, apiKey: token, fetch: recording });
  expect((await session.me()).org.uid).toBe(uid);
  await session.console.endSession();
  await client.console.endSessionsOf("nobody");
  await client.deliveries.search();
  expect(await client.webhooks.backfill(id, { since: "2020-01-01" })).toMatchObject({ status: "done", processed: 0 });
  expect(await client.recoveries.create({ since: "2020-01-01", dry_run: true })).toMatchObject({ dry_run: true });
  expect((await client.usage.list()).data).toContainEqual(expect.objectContaining({ org: uid }));
  await client.webhooks.delete(id);
  expect((await client.imports.createMissing({ orgs: [{ uid, name: uid }] })).orgs).toMatchObject([
    { status: "exists" },
  ]);
  await client.orgs.delete(uid);

  expect([...reached].sort()).toEqual(Object.keys(operations).sort());
});

it("carries data as text, both ways", async () => {
  const { client } = await server.newOrg();
  const { id } = await client.events.publish({ type: "a.b", data: jsonText(EXACT) });
  await client.events.publishBatch([
    { type: "a.b", object: { type: "o", id: 1 }, data: jsonText("1.10") },
    jsonText('{"data":[1e400],"type":"a.b"}'),
  ]);
  expect((await client.events.get(id)).data_text).toBe(EXACT);
  expect((await collect(client.events.list())).map((event) => event.data_text)).toEqual([EXACT, "1.10", "[1e400]"]);
});

it("pages with for await, keeping the filters", async () => {
  const { client } = await server.newOrg();
  await client.events.publishBatch(numbered(7).flatMap((event) => [event, { type: "other", data: null }]));
  const events = await collect(client.events.list({ type: ["count.*", "none"], limit: 3 }));
  expect(events.map(({ data }) => data)).toEqual([0, 1, 2, 3, 4, 5, 6]);
});

it("publishes once when the answer is lost, behind a base path", async () => {
  const { uid, client } = await server.newOrg();
  const proxy = await lossyProxy(server.url, (_, count) => count % 2 === 1, "/inturn");
  const behind = createClient({ url: `${proxy.url}/inturn`, apiKey: server.key });
  await behind.forOrg(uid).events.publish({ type: "a.b", data: "single" });
  await behind.events.publishBatch([{ org: uid, type: "a.b", data: "batch" }]);
  expect(proxy.seen).toHaveLength(4);
  expect((await collect(client.events.list())).map(({ data }) => data)).toEqual(["single", "batch"]);
});

it("throws the server's problem", async () => {
  const { client } = await server.newOrg();
  const refusal = {
    name: "InturnError",
    status: 422,
    code: "invalid_field",
    transient: false,
    problem: { field: "type" },
  };
  await expect(client.events.publish({ type: "no spaces", data: {} })).rejects.toMatchObject(refusal);
});

describe("following the feed", () => {
  it.each([0, 3])("starts after the %i events that are there, and outlasts lost answers", async (earlier) => {
    const { uid, client } = await server.newOrg();
    for (const event of numbered(earlier)) await client.events.publish({ ...event, data: "earlier" });
    const proxy = await lossyProxy(server.url, (_, count) => count === 1 || count === 5);
    const stop = new AbortController();
    const failures: string[] = [];
    let publishing: Promise<unknown> | undefined;
    const options = {
      signal: stop.signal,
      intervalMs: 5,
      onRetry: (error) => failures.push(error.code),
      onCursor: () => (publishing ??= client.events.publishBatch(numbered(5))),
    };
    const got = [];
    for await (const { data } of createClient({ url: proxy.url, apiKey: server.key, org: uid }).events.follow(
      { limit: 2 },
      options,
    )) {
      if (got.push(data) === 5) stop.abort();
    }
    expect(got).toEqual([0, 1, 2, 3, 4]);
    expect(failures).toEqual(["connection_failed", "connection_failed"]);
  });

  it("gives a cursor only for events that were handled", async () => {
    const { client } = await server.newOrg();
    await client.events.publishBatch(numbered(5));
    let cursor;
    for await (const { data } of client.events.follow(
      { created_since: "2020-01-01", limit: 2 },
      { onCursor: (next) => (cursor = next) },
    )) {
      if (data === 3) break;
    }
    expect((await client.events.follow({ cursor }).next()).value.data).toBe(2);
  });

  it("throws what waiting cannot mend", async () => {
    const stranger = createClient({ url: server.url, apiKey: "not-a-key" });
    await expect(stranger.events.follow().next()).rejects.toMatchObject({ code: "unauthorized" });
  });
});

import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Router } from "#dist/rules/router";
import { append } from "#dist/store/events/append";
import { Store } from "#dist/store/store";
import { DAY, eventually, range } from "../delivery/engine-support.js";
import { ENCRYPTION_KEY } from "../support/api.js";
import { startSink } from "../support/sink.js";
import { startTestServer } from "../support/test-server.js";

const ORG_ID = 2;
const LARGE_LOG = JSON.stringify([[1, 1, 500, 1, "x".repeat(60_000)]]);

/** An org with paused webhooks, and these events waiting for each. */
async function setUp(webhooks: number, events: object[], settings = {}) {
  const server = await startTestServer("sqlite");
  const sink = await startSink();
  await server.api.put("/v1/orgs/acme", { name: "Acme", allow_private: true });
  const api = server.api.as({ org: "acme" });
  const paths: string[] = [];
  for (const _ of range(webhooks)) {
    const { id } = await api.post("/v1/webhooks", { url: sink.url, events: ["*"], ...settings });
    await api.post(`/v1/webhooks/${id}/pause`);
    paths.push(`/v1/webhooks/${id}`);
  }
  const batch = events.map((event) => ({ type: "tick", data: 1, ...event }));
  const { data: published } = await api.post("/v1/events/batch", { events: batch });
  const sqliteFile = join(server.settings.dataDir, "inturn.db");
  const db = new Sqlite(sqliteFile, { timeout: 10_000 });
  onTestFinished(() => void db.close());

  /** Stops the server and opens its store, in which a step then runs only when the test asks for it. */
  async function takeOver(laterMs = 0) {
    await server.inturn.stop();
    const config = { encryptionKey: ENCRYPTION_KEY, apiVersion: "1", retrySchedule: [], retentionMs: 30 * DAY };
    const store = await Store.open({ sqliteFile }, config, () => Date.now() + laterMs);
    onTestFinished(() => store.close());
    return store;
  }
  const count = (from: string) => db.prepare(`select count(*) from ${from}`).pluck().get();
  return { api, sink, paths, published, db, count, takeOver };
}

async function finish(store, task: string) {
  while (await store.run(task, { orgId: ORG_ID }));
}

test("a batch holds no more deliveries than one step can rewrite the logs of", async () => {
  const { api, sink, paths, db } = await setUp(1, Array(40).fill({}), { batch: { max_events: 100 } });
  db.prepare("update deliveries set attempts = 1, log = ?").run(LARGE_LOG);
  await api.post(`${paths[0]}/resume`);
  await eventually(async () => expect(await api.get(paths[0])).toMatchObject({ backlog: 0 }));
  const first = (await sink.next()).body;
  expect(first).toHaveLength(17);
  const rest = (await sink.take(2)).flatMap(({ body }) => body);
  expect([...first, ...rest].map(({ sequence }) => sequence)).toEqual(range(40));
});

test("a deleted org's large events go a few at a time", async () => {
  const { count, takeOver } = await setUp(0, Array(6).fill({ data: "x".repeat(400_000) }));
  const store = await takeOver();
  await store.run("deleteOrg", ORG_ID);
  while (count("events") === 6) await store.run("stepNextJob", { orgId: ORG_ID });
  expect(count("events")).toBe(4);
  await finish(store, "stepNextJob");
  expect(count("events")).toBe(0);
});

test("retention deletes large logs in several steps", async () => {
  const { api, paths, db, count, takeOver } = await setUp(1, Array(300).fill({}));
  await api.patch(paths[0], { active: false });
  const store = await takeOver(31 * DAY);
  db.prepare("update deliveries set log = ?").run(LARGE_LOG);
  await store.run("raiseFeedFloor");
  await store.run("markExpiredEvents");
  await store.run("sweepFeed", { orgId: ORG_ID });
  expect(count("deliveries")).toBe(28);
  await finish(store, "sweepKeptEvents");
  expect(["deliveries", "events", "kept_events", "queues where backlog <> 0"].map(count)).toEqual([0, 0, 0, 0]);
});

test("an erasure passes over nothing when retention deletes the event that it had begun", async () => {
  const { published, db, count, takeOver } = await setUp(20, [{}, {}]);
  const store = await takeOver();
  db.prepare("update deliveries set log = ?").run(LARGE_LOG);
  await store.run("startErasure", { orgId: ORG_ID, eventIds: published.map(({ id }) => id) });
  expect(count("events where erased = 1")).toBe(1);
  db.exec(`delete from deliveries where event_at in (select created_at from events where erased = 1);
    delete from events where erased = 1`);
  await finish(store, "stepNextJob");
  expect([count("deliveries"), count("deliveries where status <= 1 or length(log) > 100")]).toEqual([20, 0]);
});

test("a publish reads ahead no more queues than a step can fan out to", async () => {
  const routerOf = (orgId: number) =>
    new Router(range(1000).map((n) => ({ webhookId: orgId * 1000 + n, events: ["*"], filter: null })));
  const routers = new Map(range(20).map((orgId) => [orgId, { router: routerOf(orgId) }]));
  const sizes: number[] = [];
  async function read(_: unknown, ids: Iterable<number>) {
    sizes.push([...ids].length);
    return [];
  }
  const requests = range(20).map((orgId) => ({ events: [{ orgId, type: "tick" }] }));
  await expect(append({ routers, read }, requests)).rejects.toMatchObject({ reason: "locked" });
  expect(Math.max(...sizes)).toBe(4000);
});

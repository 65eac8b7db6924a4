import { describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

const since = "2026-01-01";

async function start(store: string, options = {}) {
  const server = await startTestServer(store, options);
  const { api } = server;
  const sink = await startSink();
  const publish = (data: unknown, id?: string, type = "order.changed") =>
    api.post("/v1/events", { type, data, object: id && { type: "order", id } });
  const add = (settings = {}) =>
    api.post("/v1/webhooks", { uid: "w", url: sink.url, events: ["order.*"], ...settings });
  async function run(action: string, body: object) {
    const { id } = await api.post(`/v1/webhooks/w/${action}`, body);
    await expect.poll(async () => (await api.get(`/v1/jobs/${id}`)).status).toBe("done");
    return (await api.get(`/v1/jobs/${id}`)).processed;
  }
  const take = async (count: number) => (await sink.take(count)).map(({ body }) => `${body.data}#${body.sequence}`);
  const drained = () => expect.poll(async () => (await api.get("/v1/webhooks/w")).backlog).toBe(0);
  return { ...server, sink, publish, add, run, take, drained };
}

describe.each(STORES)("on %s", (store) => {
  test("a backfill sends what was missed once, in order, and old state gets no new sequence", async () => {
    const { api, publish, add, run, take, drained } = await start(store);
    await publish("before", "a");
    await publish("unwanted", "a", "user.created");
    await add({ filter: { data: { $ne: "filtered" } } });
    await publish("had", "b");
    expect(await take(1)).toEqual(["had#1"]);
    await api.patch("/v1/webhooks/w", { active: false });
    const outdated = await publish("outdated", "b");
    await publish("no object");
    await publish("filtered", "c");
    await api.post("/v1/erasures", { event_ids: [(await publish("erased", "c")).id] });
    await publish("first", "c");
    await publish("second", "c");
    await api.post("/v1/webhooks/w/resume");
    const newer = await publish("newer", "b");
    expect(await take(1)).toEqual(["newer#2"]);

    expect(await run("backfill", { since })).toBe(5);
    expect(await take(5)).toEqual(["before#3", "outdated#0", "no object#0", "first#4", "second#5"]);
    expect(await run("backfill", { since })).toBe(0);
    await publish("next", "c");
    expect(await take(1)).toEqual(["next#6"]);
    await drained();

    // Backfilled deliveries are found by their event, type and time, though their ids are out of step with those.
    const sequences = async (path: string) => (await api.get(`/v1/${path}`)).data.map(({ sequence }) => sequence);
    const period = `since=${outdated.created_at}&until=${newer.created_at}`;
    expect(await sequences(`webhook-events/${outdated.id}/deliveries`)).toEqual([0]);
    expect(await sequences(`webhooks/w/deliveries?${period}`)).toEqual([5, 4, 0, 0]);
    expect(await sequences(`deliveries?${period}`)).toEqual([5, 4, 0, 0]);
    const paged = [];
    for (let page, cursor = ""; page?.has_more !== false; cursor = `&cursor=${page.next_cursor}`) {
      page = await api.get(`/v1/webhooks/w/deliveries?type=order.*&limit=1${cursor}`);
      paged.push(...page.data.map(({ sequence }) => sequence));
    }
    expect(paged).toEqual([6, 5, 4, 0, 0, 3, 2, 1]);
    expect(await run("replay", { since: outdated.created_at, until: newer.created_at, status: "all" })).toBe(4);
    expect(await take(4)).toEqual(["outdated#0", "no object#0", "first#4", "second#5"]);
  });

  test("a long backfill goes in steps, and finds an object's later event far behind it", async () => {
    const { api, sink, publish, add, run } = await start(store);
    const count = 700;
    const objectOf = (n: number) => (n % 2 === 0 ? "busy" : `quiet-${n % 151}`);
    const events = Array.from({ length: count }, (_, n) => ({
      type: "order.changed",
      data: n,
      object: { type: "order", id: objectOf(n) },
    }));
    await api.post("/v1/events/batch", { events });
    await add();
    await publish("latest", "busy");
    await sink.next();
    expect(await run("backfill", { since })).toBe(count);
    expect((await sink.take(count)).map(({ body }) => [body.data, body.sequence])).toEqual(
      events.map((_, n) => [n, objectOf(n) === "busy" ? 0 : 2 + (n - 1) / 2]),
    );
  });

  test("a backfilled delivery keeps its event past the feed, and is reached by an erasure", async () => {
    const clock = new FakeClock();
    const { api, publish, add, run, take } = await start(store, { clock });
    const [kept, erased] = [await publish("kept"), await publish("erased")];
    await add();
    await api.post("/v1/webhooks/w/pause");
    expect(await run("backfill", { since })).toBe(2);
    await api.post("/v1/erasures", { event_ids: [erased.id] });
    expect((await api.get("/v1/webhooks/w")).backlog).toBe(1);
    clock.advance(31 * 86_400_000);
    await expect.poll(async () => (await api.get("/v1/webhook-events")).data).toEqual([]);
    expect((await api.get(`/v1/webhook-events/${kept.id}`)).data).toBe("kept");
    await api.post("/v1/webhooks/w/resume");
    expect(await take(1)).toEqual(["kept#1"]);
  });
});

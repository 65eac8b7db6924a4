import { describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

async function start(store: string) {
  const clock = new FakeClock();
  const server = await startTestServer(store, { clock });
  const { api } = server;
  /** A webhook whose uid is also the one type that it takes. Its receiver answers with each event's `data`. */
  async function add(uid: string, settings = {}) {
    const sink = await startSink(({ body }) => body.data);
    await api.post("/v1/webhooks", { uid, url: sink.url, events: [uid], ...settings });
    return sink;
  }
  const publish = (type: string, data: number, id?: string) =>
    api.post("/v1/events", { type, data, object: id && { type: "order", id } });
  const becomes = (path: string, expected: object) =>
    expect.poll(() => api.get(`/v1/webhooks/${path}`)).toMatchObject(expected);
  const uids = async (query: string) => (await api.get(`/v1/webhooks?${query}`)).data.map(({ uid }) => uid);
  return { ...server, clock, add, publish, becomes, uids };
}

function heldAnswer() {
  let release: (status: number) => void;
  const answer = new Promise<number>((resolve) => (release = resolve));
  return { answer: () => answer, release: () => release(204) };
}

describe.each(STORES)("on %s", (store) => {
  test("each kind of trouble is named, and listed by one filter", async () => {
    const { api, clock, add, publish, becomes, uids } = await start(store);
    for (const uid of ["well", "gone", "paused", "failing"]) await add(uid);
    await add("poisoned", { retry_schedule: "1s" });
    await add("stuck", { ordering: "per_object" });
    await api.post("/v1/webhooks/paused/pause");
    for (const [type, status] of Object.entries({ well: 204, gone: 410, failing: 500, poisoned: 500 }))
      await publish(type, status);
    await publish("poisoned", 204);
    await publish("stuck", 500, "a");
    await becomes("stuck", { attention: "stuck", consecutive_failures: 1 });
    await publish("stuck", 204, "b");
    await becomes("poisoned", { attention: "failing" });
    clock.advance(2000);

    await becomes("well", { attention: null, backlog: 0, exhausted: 0 });
    await becomes("gone", { attention: "disabled" });
    await becomes("paused", { attention: "paused" });
    await becomes("failing", { attention: "failing" });
    await becomes("poisoned", { attention: "exhausted", exhausted: 1, consecutive_failures: 0 });
    await becomes("stuck", { attention: "stuck", backlog: 1, consecutive_failures: 0 });
    await becomes("stuck/queue", { cause: "retry", backlog_seconds: null, last_failure: { status_code: 500 } });
    await becomes("paused/queue", { cause: "paused" });
    expect(await uids("attention=true&all_orgs=true")).toEqual(["gone", "paused", "failing", "poisoned", "stuck"]);
    expect(await uids("attention=false")).toEqual(["well"]);
    expect(await uids("failing=true")).toEqual(["gone", "failing"]);

    const [given] = (await api.get("/v1/webhooks/poisoned/deliveries?status=exhausted")).data;
    await api.post(`/v1/webhooks/poisoned/deliveries/${given.id}/skip`);
    await becomes("poisoned", { attention: null, exhausted: 0 });
  });

  test("a healthy webhook that is too slow is behind, with the time that its backlog needs", async () => {
    const { api, clock, add, becomes } = await start(store);
    const sink = await add("slow");
    const held = heldAnswer();
    sink.answer = () => {
      if (sink.received.length > 10) return held.answer();
      clock.advance(2000);
      return 204;
    };
    await api.post("/v1/events/batch", { events: Array(50).fill({ type: "slow", data: 0 }) });
    await sink.take(11);
    const head = { sequence: 11, status: "pending", in_flight: true };
    await becomes("slow/queue", { attention: "behind", cause: "in_flight", backlog: 40, backlog_seconds: 80, head });
    const { data } = await api.get("/v1/deliveries");
    expect(data.filter((delivery) => delivery.in_flight)).toMatchObject([head]);

    await api.patch("/v1/webhooks/slow", { ordering: "none" });
    await becomes("slow/queue", { cause: "earlier_ordering", ordering: "strict" });
    held.release();
    await becomes("slow/queue", { attention: null, cause: null, backlog: 0 });
  });

  test("webhooks are found by host and description, and never by their path", async () => {
    const { api, add, uids } = await start(store);
    const sink = await add("one", { description: "Émile's 100% shop" });
    await add("two", { description: "1000 shops" });
    await api.patch("/v1/webhooks/one", { url: `${sink.url}/hidden` });
    const search = (text: string) => uids(`search=${encodeURIComponent(text)}`);
    for (const text of ["ÉMILE", "émile", "100%", new URL(sink.url).host, `${sink.url}/any/path`, " ONE "])
      expect(await search(text), text).toEqual(["one"]);
    expect(await search("shop")).toEqual(["one", "two"]);
    expect(await search("hidden")).toEqual([]);
  });
});

test.runIf(STORES.includes("postgres"))("every server shows a delivery that one of them is sending", async () => {
  const { api, settings, clock, add, publish } = await start("postgres");
  const other = await startTestServer("postgres", { databaseUrl: settings.databaseUrl, clock });
  const held = heldAnswer();
  (await add("slow")).answer = held.answer;
  await publish("slow", 0);
  for (const each of [api, other.api])
    await expect.poll(() => each.get("/v1/webhooks/slow/queue")).toMatchObject({ cause: "in_flight" });
  held.release();
});

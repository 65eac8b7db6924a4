import { expect, test } from "vitest";
import { FEED_KEY, fakeFeed } from "./fake-feed.js";
import { deliver, envelope, newInbox, STORES, signed, testReceiver } from "./support.js";

const BIG = '{"n":9007199254740993}';

async function setUp(store?: string) {
  const feed = await fakeFeed();
  const inbox = await newInbox(store);
  const seen = [];
  async function start(feedOptions = {}, options = {}) {
    const receiver = testReceiver({ inbox, feed: { url: feed.url, key: FEED_KEY, ...feedOptions }, ...options });
    await receiver.on("card.*", ({ id }, { rawData }) => seen.push(rawData === "{}" ? id : rawData)).start();
    return receiver;
  }
  return { feed, seen, start };
}

test.each(STORES)("on %s, a new inbox starts from now, and a restart goes on from its place", async (store) => {
  const { feed, seen, start } = await setUp(store);
  feed.publish("before", "{}", "2020-01-01T00:00:00Z");
  const first = await start();
  feed.publish("a");
  await first.reconcile();
  await first.drain();
  await first.close();
  for (const id of ["b", "c", "d"]) feed.publish(id, id === "d" ? BIG : "{}");
  feed.queries.length = 0;
  await start();
  await expect.poll(() => seen).toEqual(["a", "b", "c", BIG]);
  expect(feed.queries[0].get("cursor")).toBe("2");
});

test("`since` reads older events, also into an inbox that has a place", async () => {
  const { feed, seen, start } = await setUp();
  feed.publish("old", "{}", "2020-01-01T00:00:00Z");
  const first = await start({}, { mode: "inline" });
  expect(await first.reconcile()).toEqual({ added: 0, expired: false });
  const second = await start({ since: "2020-01-01" }, { mode: "inline" });
  expect(await second.reconcile()).toEqual({ added: 1, expired: false });
  expect([await second.drain(), seen]).toEqual([{ handled: 1, failed: 0 }, ["old"]]);
});

test("a gap in sequence fetches what was missed, once", async () => {
  const { feed, seen, start } = await setUp();
  const receiver = await start();
  await expect.poll(() => feed.queries).toHaveLength(1);
  for (const id of ["1", "2", "3"]) feed.publish(id);
  await deliver(receiver, envelope({ id: "1" }), envelope({ id: "3", sequence: 3 }));
  await expect.poll(() => seen.toSorted()).toEqual(["1", "2", "3"]);
});

test("asks only for what is handled, or subscribed to", async () => {
  const { feed, start } = await setUp();
  await (await start({}, { mode: "inline" })).reconcile();
  await (await start({ types: ["a", "b.*"] }, { mode: "inline", webhookId: "wh_1" })).reconcile();
  expect(feed.queries.map((query) => [query.getAll("type"), query.get("webhook_id")])).toEqual([
    [["card.*"], null],
    [["a", "b.*"], "wh_1"],
  ]);
});

test("says loudly that its place has expired, and reads on", async () => {
  const { feed, start } = await setUp();
  const receiver = await start({}, { mode: "inline" });
  await receiver.reconcile();
  for (const id of ["lost", "kept"]) feed.publish(id);
  feed.oldestKept = 1;
  expect(await receiver.reconcile()).toEqual({ added: 1, expired: true });
  expect(receiver.logs).toEqual([expect.stringContaining("EVENTS MAY BE LOST")]);
  expect(await receiver.reconcile()).toEqual({ added: 0, expired: false });
});

test("a feed that fails at the first start loses nothing", async () => {
  const { feed, seen, start } = await setUp();
  feed.down = true;
  const receiver = await start();
  feed.publish("meanwhile");
  await expect.poll(() => receiver.logs[0]).toContain("The key lacks a scope.");
  feed.down = false;
  await expect.poll(() => seen).toEqual(["meanwhile"]);
});

test.each([
  ["standard", JSON.stringify(envelope({ id: "thin", payload: "thin", data: undefined }))],
  ["compact", '{"id":"thin","type":"card.updated","timestamp":"2026-10-05T10:00:00Z","data":{}}'],
])("fetches the data of a thin %s event, and fails rather than go on without", async (_, text) => {
  const { feed, seen, start } = await setUp();
  const receiver = await start({}, { mode: "inline" });
  const { body, headers } = await signed(text, "thin");
  expect((await receiver.receive(body, headers)).status).toBe(500);
  feed.publish("thin", BIG);
  expect((await receiver.receive(body, headers)).status).toBe(204);
  expect(seen).toEqual([BIG]);
});

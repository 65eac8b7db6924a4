import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, onTestFinished, test } from "vitest";
import { StartLimit } from "#dist/delivery/lanes/start-limit";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";
import { ascending, heldReply, MINUTE, range, sequences, shareEngine } from "./engine-support.js";

describe.each(STORES)("on %s", (store) => {
  const { clock, createHook } = shareEngine(store);

  test("a healthy webhook gets everything while 300 of its org hang on their first attempt", async () => {
    const held = heldReply();
    const hanging = await startSink(() => held.reply);
    const hook = await createHook();
    for (const _ of range(300)) await hook.api.post("/v1/webhooks", { url: hanging.url, events: ["first"] });
    await hook.publish([{ type: "first" }]);
    await hanging.take(300);
    await hook.publish(50);
    expect(sequences(await hook.sink.take(51))).toEqual(range(51));
    expect((await hook.api.get("/v1/webhooks?failing=true")).data).toEqual([]);
    held.give(204);
  });

  test("an org whose receivers hang on large events leaves memory for another org's", async () => {
    const large = [{ data: "x".repeat(1_000_000) }];
    const held = heldReply();
    const greedy = await createHook({}, () => held.reply);
    await Promise.all(range(29).map(() => greedy.api.post("/v1/webhooks", { url: greedy.sink.url, events: ["*"] })));
    await greedy.publish(large);
    await greedy.sink.take(7);
    const other = await createHook();
    await other.publish(large);
    await other.sink.next();
    expect(greedy.sink.received.length).toBeLessThan(30);
    held.give(204);
    await greedy.sink.take(23);
  });

  test("an event that waits in a lane does not keep the batch that it came in", async () => {
    setFlagsFromString("--expose-gc");
    const heapInUse = () => runInNewContext("gc()") ?? getHeapStatistics().used_heap_size;
    const held = heldReply();
    const hook = await createHook({ events: ["small"] }, () => held.reply);
    await hook.publish([{ type: "small" }]);
    await hook.sink.next();
    const before = heapInUse();
    const unwanted = { type: "unwanted", data: "x".repeat(900_000) };
    for (const _ of range(20)) await hook.publish([unwanted, unwanted, { type: "small", data: "y".repeat(100) }]);
    expect(heapInUse() - before).toBeLessThan(15_000_000);
    held.give(204);
    expect(sequences(await hook.sink.take(20))).toEqual(range(21).slice(1));
  });

  test.each(["strict", "per_object", "none"])("in ordering %s, events up to 1 MiB arrive whole", async (ordering) => {
    const sizes = [10, 32 * 1024 - 2, 32 * 1024, 300_000, 1024 * 1024 - 200, 10];
    const events = sizes.map((size, n) => ({ data: String(n).repeat(size) }));
    const hook = await createHook({ ordering }, ({ body, headers }) =>
      body.sequence === 5 && headers["x-kb-attempt"] === "1" ? 500 : 204,
    );
    await hook.publish(events);
    await hook.attempted(ordering === "none" ? 6 : 5);
    clock.advance(2 * MINUTE);
    const sent = await hook.sink.take(7);
    expect(ordering === "none" ? ascending(sequences(sent)) : sequences(sent)).toEqual([1, 2, 3, 4, 5, 5, 6]);
    expect(sent.map(({ body }) => body.data === events[body.sequence - 1]!.data)).not.toContain(false);
  });

  test("a proxy that turns Inturn away is not counted against the webhook", async () => {
    const sink = await startSink();
    let refusals = 0;
    const proxy = createServer().on("connect", (_, socket) => {
      socket.on("error", () => {});
      if (++refusals <= 2) return void socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(Number(new URL(sink.url).port), "127.0.0.1"), socket, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const { api, logs } = await startTestServer(store, { proxyUrl });
    const { id } = await api.post("/v1/webhooks", { url: sink.url, events: ["*"] });
    await api.post("/v1/events", { type: "tick", data: 1 });

    expect((await sink.next()).headers["x-kb-attempt"]).toBe("1");
    await expect
      .poll(async () => (await api.get(`/v1/webhooks/${id}/deliveries`)).data)
      .toMatchObject([{ status: "succeeded", attempts: [{ number: 1, status_code: 204 }] }]);
    expect(refusals).toBe(3);
    expect(logs.some((line) => line.level === "error")).toBe(true);
  });
});

test("an org's attempts start a few at a time, so another org's need not wait for them all", async () => {
  const limit = new StartLimit();
  const started: number[] = [];
  const start = async (orgId: number) => {
    await limit.acquire(orgId, 1000);
    started.push(orgId);
  };
  await Promise.all([...range(1000).map(() => start(1)), nextTurn().then(() => start(2))]);
  expect(started).toHaveLength(1001);
  expect(started.indexOf(2)).toBeLessThan(10);
});

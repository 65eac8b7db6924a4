import { describe, expect, test } from "vitest";
import { STORES } from "../support/test-server.js";
import { ascending, HOUR, heldReply, MINUTE, range, SECOND, sequences, shareEngine } from "./engine-support.js";

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { clock, createHook, passWitness } = engine;

  test.each([
    [{ ordering: "strict" }, ["a", "b", "c"], [1]],
    [{ ordering: "per_object" }, ["a", "a", {}, "b", {}, { object: { type: "user", id: "a" } }], [1, 3, 4, 6]],
    [{ ordering: "none" }, Array(20).fill("a"), range(16)],
    [{ ordering: "per_object", max_in_flight: 2 }, ["a", "b", "c"], [1, 2]],
    [{ ordering: "none", max_in_flight: 256 }, Array(260).fill("a"), range(256)],
  ])("%j has the right deliveries in flight at once", async (settings, events, inFlight) => {
    const held = heldReply();
    const hook = await createHook(settings, () => held.reply);
    await hook.publish(events);
    await hook.sink.take(inFlight.length);
    await passWitness();
    expect(ascending(sequences(hook.sink.received))).toEqual(inFlight);
    held.give(204);
    await hook.until({ backlog: 0 });
    expect(ascending(sequences(hook.sink.received))).toEqual(range(events.length));
  });

  test("an object stuck behind thousands of its own events delays no other", async () => {
    const stuck = Number(process.env.STUCK_EVENTS ?? 5000);
    const hook = await createHook({ ordering: "per_object" }, ({ body }) => (body.object.id === "stuck" ? 500 : 204));
    await hook.publish(Array(stuck).fill("stuck"));
    await hook.publish(["a", "b", "a", "b"]);
    await hook.until({ backlog: stuck, status: "active" });
    expect(ascending(sequences(hook.sink.received))).toEqual([1, ...range(4, stuck + 1)]);
  }, 300_000);

  test("a change of ordering applies once the earlier backlog has drained", async () => {
    const gates = range(7, 0).map(heldReply);
    const hook = await createHook({}, ({ body }) => gates[body.sequence]!.reply);
    for (const ordering of ["strict", "none", "per_object"]) {
      await hook.patch({ ordering });
      await hook.publish(["a", "a"]);
    }
    for (const together of [[1], [2], [3, 4], [5], [6]]) {
      expect(ascending(sequences(await hook.sink.take(together.length)))).toEqual(together);
      for (const sequence of together) {
        await passWitness();
        expect(hook.sink.received).toHaveLength(together.at(-1)!);
        gates[sequence]!.give(204);
      }
    }
    await hook.until({ backlog: 0 });
  });

  test("a resume during an attempt keeps the object's order", async () => {
    const held = heldReply();
    const hook = await createHook({ ordering: "per_object", retry_schedule: "1m" }, ({ body }) =>
      body.sequence === 2 ? held.reply : { status: 429, headers: { "retry-after": "3600" } },
    );
    await hook.publish(["a", "a"]);
    await hook.failUntil(2);
    await hook.sink.take(3);
    await hook.post("resume");
    held.give(500);
    await hook.attempted(4);
    hook.sink.answer = () => 204;
    clock.advance(2 * MINUTE);
    await passWitness();
    clock.advance(HOUR);
    expect(sequences(await hook.sink.take(3))).toEqual([1, 1, 2]);
  });

  test.each(["per_object", "none"])("in ordering %s, a five-minute outage is only probed", async (ordering) => {
    const hook = await createHook({ ordering }, () => 503);
    await hook.publish(range(100).map(String));
    await expect.poll(async () => (await hook.read()).consecutive_failures).toBeGreaterThanOrEqual(10);
    await passWitness();
    await expect.poll(async () => (await hook.read()).consecutive_failures - hook.sink.received.length).toBe(0);
    let failures = hook.sink.received.length;
    expect(failures).toBeLessThan(10 + 16);

    for (const end = clock.now() + 5 * MINUTE; clock.now() < end; ) await hook.failUntil(++failures);
    expect(failures).toBeLessThan(55);
    expect(new Set(sequences(hook.sink.received)).size).toBe(failures);
    const webhook = await hook.until({ status: "active", backlog: 100 });

    const held = heldReply();
    hook.sink.answer = () => (hook.sink.received.length === failures + 1 ? 204 : held.reply);
    clock.advanceTo(webhook.next_attempt_at);
    await hook.sink.take(failures + 1 + 16);
    held.give(204);
    clock.advance(2 * MINUTE);
    await hook.until({ backlog: 0, consecutive_failures: 0 });
    expect(new Set(await hook.statuses())).toEqual(new Set(["succeeded"]));
  });

  test("a success ends probing at once, though an older attempt is still in flight", async () => {
    const [late, hanging] = [heldReply(), heldReply()];
    const answers = [late.reply, hanging.reply];
    const hook = await createHook({ ordering: "none", max_in_flight: 3 }, () => answers.shift() ?? 500);
    await hook.publish(20);
    await hook.until({ consecutive_failures: 10 });
    await passWitness();
    hook.sink.answer = () => 204;
    late.give(204);
    await hook.until({ backlog: 11 });
    hanging.give(204);
  });

  test("while probing, next_attempt_at also waits for a delivery to be due", async () => {
    const hook = await createHook({ ordering: "none", max_in_flight: 1, retry_schedule: "1h,1h" }, () => 500);
    await hook.publish(10);
    const { next_attempt_at } = await hook.until({ consecutive_failures: 10 });
    expect(next_attempt_at).toBe((await hook.log()).map((delivery) => delivery.next_attempt_at).sort()[0]);
  });

  test("a parallel webhook pauses only after a whole retry schedule without a success", async () => {
    const hook = await createHook({ ordering: "none", max_in_flight: 1, retry_schedule: "4s,4s" }, () => 500);
    await hook.publish(30);
    await hook.until({ consecutive_failures: 10 });
    const start = clock.now();
    for (let failures = 11; clock.now() - start < 8 * SECOND; failures++) {
      expect(await hook.read()).toMatchObject({ status: "active" });
      await hook.failUntil(failures);
    }
    expect(await hook.read()).toMatchObject({ status: "paused", backlog: 30 });
  });

  test.each(["strict", "none"])("in ordering %s, rate_limit allows a second's worth at a time", async (ordering) => {
    const hook = await createHook({ ordering, rate_limit: 5 });
    await hook.publish(30);
    for (const [ms, total] of [
      [0, 5],
      [400, 7],
      [HOUR, 12],
    ] as const) {
      clock.advance(ms);
      await hook.attempted(total);
      await passWitness();
      expect(hook.sink.received).toHaveLength(total);
    }
  });

  test("lifting a rate limit takes effect at once", async () => {
    const hook = await createHook({ rate_limit: 0.001 });
    await hook.publish(3);
    await hook.attempted(1);
    await hook.patch({ rate_limit: null });
    await hook.attempted(3);
  });

  test("an event that the filter passes over takes no sequence number", async () => {
    const hook = await createHook({ filter: { "data.card.status": "verified", "data.amount": { $gte: 100 } } });
    const cases = [
      ["verified", 100],
      ["lost", 100],
      ["verified", 99],
      ["verified", 250],
    ];
    await hook.publish(cases.map(([status, amount]) => ({ data: { card: { status }, amount } })));
    const sent = await hook.sink.take(2);
    expect(sent.map(({ body }) => [body.sequence, body.data.amount])).toEqual([
      [1, 100],
      [2, 250],
    ]);
    const feed = await hook.api.get(`/v1/webhook-events?webhook_id=${hook.id}`);
    expect(feed.data.map((event) => event.id)).toEqual(sent.map(({ body }) => body.id));
  });
});

import { describe, expect, test } from "vitest";
import { STORES } from "../support/test-server.js";
import { DAY, HOUR, heldReply, MINUTE, range, SECOND, sequences, shareEngine } from "./engine-support.js";

const DEFAULT_PAUSES = [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR, DAY, DAY];

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { clock, createHook } = engine;

  test("three days of failures exhaust one delivery and pause at the next; a resume leaves no hole", async () => {
    const hook = await createHook({}, () => ({ status: 500, body: "down" }));
    await hook.publish(3);
    expect(await hook.failUntil(10)).toMatchObject({
      status: "paused",
      status_reason: "too_many_failures",
      active: true,
      backlog: 2,
      next_attempt_at: null,
    });
    const sent = await hook.sink.take(10);
    expect(sequences(sent)).toEqual([...Array(9).fill(1), 2]);
    expect(sent.map(({ headers }) => Number(headers["x-kb-attempt"]))).toEqual([...range(9), 1]);
    expect(new Set(sent.slice(0, 9).map(({ text }) => text)).size).toBe(1);
    expect(new Set(sent.slice(0, 9).map(({ headers }) => headers["webhook-signature"])).size).toBe(9);

    const [{ attempts }] = await hook.log();
    expect(attempts[0]).toMatchObject({ number: 1, status_code: 500, response_body: "down", error: null });
    const ratios = DEFAULT_PAUSES.map((ms, n) => (Date.parse(attempts[n + 1].at) - Date.parse(attempts[n].at)) / ms);
    expect(ratios.filter((ratio) => ratio < 0.8 || ratio > 1.2)).toEqual([]);
    expect(new Set(ratios).size).toBeGreaterThan(4);
    expect(await hook.statuses()).toEqual(["exhausted", "retrying", "pending"]);

    await hook.publish(1);
    clock.advance(2 * DAY);
    await engine.passWitness();
    expect(hook.sink.received).toHaveLength(10);

    hook.sink.answer = () => 204;
    expect(await hook.post("resume")).toMatchObject({ status: "active", consecutive_failures: 0, backlog: 4 });
    const resumed = await hook.sink.take(4);
    expect(sequences(resumed)).toEqual([1, 2, 3, 4]);
    expect(resumed[0]!.headers["x-kb-attempt"]).toBe("10");
    await hook.until({ backlog: 0 });
  });

  test("skip_backlog skips the backlog and what was exhausted", async () => {
    const hook = await createHook({}, () => 500);
    await hook.publish(3);
    await hook.failUntil(10);
    await hook.sink.take(10);
    hook.sink.answer = () => 204;
    await hook.post("resume", { skip_backlog: true });
    await hook.post("resume");
    await hook.publish(1);
    expect(sequences(await hook.sink.take(1))).toEqual([4]);
    await expect.poll(hook.statuses).toEqual(["exhausted", "skipped", "skipped", "succeeded"]);
  });

  test("a success clears the count, and a resume does not go back past it", async () => {
    const hook = await createHook({ retry_schedule: ["1s"] }, ({ body }) => (body.sequence === 1 ? 500 : 299));
    await hook.publish(2);
    clock.advanceTo((await hook.until({ consecutive_failures: 1 })).next_attempt_at);
    await hook.until({ consecutive_failures: 0, backlog: 0 });
    await hook.post("pause");
    expect(await hook.post("resume")).toMatchObject({ backlog: 0 });
    expect(await hook.statuses()).toEqual(["exhausted", "succeeded"]);
  });

  test.each([
    [429, () => "600", 10 * MINUTE, 10 * MINUTE],
    [503, () => new Date(clock.now() + HOUR).toUTCString(), HOUR - SECOND, HOUR],
    [503, () => "9999999", DAY, DAY],
    [429, () => "1", 48 * SECOND, 72 * SECOND],
    [429, () => "soon", 48 * SECOND, 72 * SECOND],
    [500, () => "600", 48 * SECOND, 72 * SECOND],
    [301, () => "600", 48 * SECOND, 72 * SECOND],
  ])("Retry-After on %i, case %#", async (status, value, least, most) => {
    const hook = await createHook({}, () => ({ status, headers: { "retry-after": value(), location: "/moved" } }));
    await hook.publish(1);
    const pause = Date.parse((await hook.until({ consecutive_failures: 1 })).next_attempt_at) - clock.now();
    expect(pause).toBeGreaterThanOrEqual(least);
    expect(pause).toBeLessThanOrEqual(most);
    expect(hook.sink.received).toHaveLength(1);
  });

  test("410 disables, uses up no retry, and queues nothing new until the webhook is enabled", async () => {
    const hook = await createHook({ retry_schedule: "1s" }, () => 410);
    await hook.publish(2);
    await hook.until({ status: "disabled", status_reason: "gone", active: false, backlog: 2, consecutive_failures: 0 });
    const [missed] = await hook.publish(1);
    expect(await hook.api.get(`/v1/webhook-events/${missed.id}`)).toMatchObject({ id: missed.id });
    expect(await hook.post("pause")).toMatchObject({ status: "disabled", backlog: 2 });

    hook.sink.answer = () => 500;
    await hook.patch({ active: true });
    const { next_attempt_at } = await hook.until({ consecutive_failures: 1, backlog: 2 });
    hook.sink.answer = () => 204;
    clock.advanceTo(next_attempt_at);
    await hook.publish(1);
    expect(sequences(await hook.sink.take(5))).toEqual([1, 1, 1, 2, 3]);
  });

  test("a retry runs on time after a restart, and a clean stop repeats nothing", async () => {
    const failing = await createHook({}, () => 500);
    await failing.publish(1);
    const { next_attempt_at: due } = await failing.until({ consecutive_failures: 1 });
    const held = heldReply();
    const busy = await createHook({}, ({ body }) => (body.sequence === 30 ? held.reply : 204));
    await busy.publish(60);
    await busy.sink.take(30);

    const restarted = engine.server.restart();
    setImmediate(() => held.give(204));
    await restarted;
    await busy.until({ backlog: 0 });
    expect(sequences(busy.sink.received)).toEqual(range(60));

    clock.advanceTo(Date.parse(due) - 1);
    await engine.passWitness();
    clock.advance(1);
    expect((await failing.attempted(2))[0].attempts[1].at).toBe(due);
  });

  test("two webhooks retry one event, each by itself", async () => {
    const failFirst = ({ headers }) => (headers["x-kb-attempt"] === "1" ? 500 : 204);
    const one = await createHook({}, failFirst);
    const both = [one, await createHook({}, failFirst, one.org)];
    await one.publish(1);
    for (const hook of both) await hook.attempted(1);
    clock.advance(2 * MINUTE);
    for (const hook of both) expect(await hook.attempted(2)).toMatchObject([{ status: "succeeded" }]);
  });

  test("order, ids and times go on rising when the clock steps back an hour", async () => {
    const hook = await createHook();
    const [before] = await hook.publish(1);
    clock.advance(-HOUR);
    const [after] = await hook.publish(1);
    expect(sequences(await hook.sink.take(2))).toEqual([1, 2]);
    expect([after.id > before.id, after.created_at > before.created_at]).toEqual([true, true]);
    clock.advance(HOUR);
  });

  test("a new URL makes a retry due now, and a late failure at the old one does not count", async () => {
    const held = heldReply();
    const answers = { "/": 500, "/slow": held.reply, "/new": 204 };
    const hook = await createHook({}, ({ path }) => answers[path]);
    await hook.publish(1);
    await hook.attempted(1);
    await hook.patch({ url: `${hook.sink.url}/slow` });
    await hook.sink.take(2);
    await hook.patch({ url: `${hook.sink.url}/new` });
    held.give(410);
    expect((await hook.sink.next()).path).toBe("/new");
    await hook.until({ status: "active", backlog: 0 });
  });
});

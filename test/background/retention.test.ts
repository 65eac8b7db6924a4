import { describe, expect, test } from "vitest";
import { DAY, type Hook, range, SECOND, sequences, shareEngine } from "../delivery/engine-support.js";
import { STORES } from "../support/test-server.js";

const statusOf = async (hook: Hook, event) => (await hook.api.request("GET", `/v1/webhook-events/${event.id}`)).status;

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store, { maxBacklogAge: "50d" });
  const { createHook, age } = engine;

  test("a 40-day pause keeps the backlog and what was exhausted, and they expire 30 days after their delivery", async () => {
    const hook = await createHook({}, () => 500);
    const [first] = await hook.publish(600);
    await hook.failUntil(10);
    await hook.sink.take(10);
    await age(40 * DAY);
    expect((await hook.api.get("/v1/webhook-events")).data).toEqual([]);
    expect(await statusOf(hook, first)).toBe(200);

    hook.sink.answer = () => 204;
    await Promise.all([hook.post("resume"), hook.publish(1)]);
    expect(sequences(await hook.sink.take(601))).toEqual(range(601));
    await hook.until({ backlog: 0 });
    await age(30 * DAY - SECOND);
    expect(await statusOf(hook, first)).toBe(200);
    await age(6 * SECOND);
    expect([await statusOf(hook, first), await hook.log()]).toEqual([404, []]);
  });

  test("a webhook paused for too long is disabled, and its backlog kept for the retention time from then", async () => {
    const hook = await createHook();
    await hook.post("pause");
    const [event] = await hook.publish(2);
    await age(49 * DAY);
    expect(await hook.read()).toMatchObject({ status: "paused" });
    engine.clock.advance(DAY);
    await hook.until({ status: "disabled", status_reason: "backlog_too_old" });
    expect(await hook.notices()).toMatchObject([{ type: "webhook.disabled" }]);
    await age(30 * DAY - SECOND);
    expect(await hook.read()).toMatchObject({ backlog: 2 });
    await age(6 * SECOND);
    expect([await statusOf(hook, event), (await hook.read()).backlog]).toEqual([404, 0]);
    await hook.patch({ active: true });
    await hook.publish(1);
    expect(sequences(await hook.sink.take(1))).toEqual([3]);
  });

  test.runIf(store === "sqlite")("the space of expired events is used again", async () => {
    const { api } = await engine.createOrg();
    const events = range(100).map(() => ({ type: "tick", data: "x".repeat(50_000) }));
    const pages = [];
    for (const _ of range(2)) {
      await api.post("/v1/events/batch", { events });
      pages.push((await engine.select("pragma page_count"))[0].page_count);
      await age(31 * DAY);
    }
    expect(pages[1]).toBeLessThan(pages[0] * 1.1);
  });
});

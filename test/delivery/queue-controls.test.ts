import { describe, expect, test } from "vitest";
import { STORES } from "../support/test-server.js";
import { type Hook, heldReply, LONG_AGO, MINUTE, range, sequences, shareEngine } from "./engine-support.js";

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { clock, createHook } = engine;

  /** A webhook with three deliveries, of which the first is in flight. */
  async function withOneInFlight(settings = {}) {
    const held = heldReply();
    const hook = await createHook(settings, () => (hook.sink.received.length === 1 ? held.reply : 204));
    await hook.publish(["a", "a", "a"]);
    await hook.sink.next();
    return { hook, give: held.give, log: await hook.log() };
  }

  test.each([
    ["a pause", (hook: Hook) => hook.post("pause")],
    ["active: false", (hook: Hook) => hook.patch({ active: false })],
    ["deleting the webhook", (hook: Hook) => hook.api.delete(hook.path)],
    ["deleting the org", (hook: Hook) => engine.server.api.delete(`/v1/orgs/${hook.org.uid}`)],
    [
      "taking allow_private away",
      (hook: Hook) => engine.server.api.put(`/v1/orgs/${hook.org.uid}`, { name: "Acme", allow_private: false }),
    ],
  ])("after %s, nothing follows the attempt in flight", async (_, stop) => {
    const { hook, give } = await withOneInFlight();
    await stop(hook);
    give(204);
    await engine.passWitness();
    expect(hook.sink.received).toHaveLength(1);
  });

  test("settings apply from the next attempt, and events only to later events", async () => {
    const { hook, give } = await withOneInFlight();
    await hook.patch({ payload: "thin", events: ["other"], headers: { "X-Token": "t0ken" } });
    await hook.publish([{ type: "tick" }, { type: "other" }]);
    give(204);
    const sent = await hook.sink.take(3);
    expect(sent.map(({ body, headers }) => [body.sequence, body.type, body.data, headers["x-token"]])).toEqual([
      [2, "tick", undefined, "t0ken"],
      [3, "tick", undefined, "t0ken"],
      [4, "other", undefined, "t0ken"],
    ]);
  });

  test("active: true does not resume a paused webhook", async () => {
    const hook = await createHook();
    await hook.post("pause");
    expect(await hook.patch({ active: true })).toMatchObject({ status: "paused" });
  });

  test("a redelivery is sent while paused, as the first attempt was, and not queued twice", async () => {
    const hook = await createHook();
    await hook.publish(2);
    const [original] = await hook.sink.take(2);
    const [{ id }] = await hook.attempted(2);
    await hook.post("pause");
    await hook.publish(1);
    const { reply, give } = heldReply();
    hook.sink.answer = () => reply;
    await Promise.all([hook.post(`deliveries/${id}/redeliver`), hook.post(`deliveries/${id}/redeliver`)]);
    give(204);
    await hook.attempted(3);
    await engine.passWitness();
    expect(hook.sink.received).toHaveLength(3);
    await hook.post(`deliveries/${id}/redeliver`);
    const again = await hook.sink.take(2);
    expect(again.map(({ text, headers }) => [text, headers["webhook-id"], headers["x-kb-attempt"]])).toEqual([
      [original!.text, original!.body.id, "2"],
      [original!.text, original!.body.id, "3"],
    ]);
    await hook.attempted(4);
    expect(await hook.read()).toMatchObject({ status: "paused", backlog: 1 });
  });

  test.each(["in flight", "recorded", "overtaken by the retry"])(
    "Retry now twice, the first %s, sends once",
    async (first) => {
      const hook = await createHook({}, () => 500);
      await hook.publish(3);
      const [{ id, next_attempt_at }] = await hook.attempted(1);
      const retryNow = () => hook.post(`deliveries/${id}/redeliver`, { unless_succeeded: true });
      const { reply, give } = heldReply();
      hook.sink.answer = () => reply;
      if (first === "overtaken by the retry") engine.clock.advanceTo(next_attempt_at);
      else await retryNow();
      await hook.sink.take(2);
      if (first !== "recorded") await retryNow();
      give(204);
      await hook.until({ backlog: 0 });
      expect(await retryNow()).toMatchObject({ status: "succeeded" });
      await engine.passWitness();
      expect(sequences(hook.sink.received)).toEqual([1, 1, 2, 3]);
    },
  );

  test("redelivering a retrying delivery uses up no retry, and its success moves the queue", async () => {
    const hook = await createHook({ retry_schedule: "1m" }, () => 500);
    await hook.publish(2);
    const [first, second] = await hook.attempted(1);
    expect((await hook.api.request("POST", `${hook.path}/deliveries/${second.id}/redeliver`)).status).toBe(409);
    await hook.post(`deliveries/${first.id}/redeliver`);
    expect((await hook.attempted(2))[0]).toMatchObject({ status: "retrying", next_attempt_at: first.next_attempt_at });
    expect(await hook.read()).toMatchObject({ consecutive_failures: 1 });

    hook.sink.answer = () => 204;
    await hook.post(`deliveries/${first.id}/redeliver`);
    await hook.until({ backlog: 0, consecutive_failures: 0 });
    expect(sequences(hook.sink.received)).toEqual([1, 1, 1, 2]);
  });

  test.each([
    ["strict", 204],
    ["strict", 500],
    ["per_object", 500],
  ])(
    "in ordering %s, a skip in flight outlasts a late %i, which the next delivery waits for",
    async (ordering, code) => {
      const { hook, give, log } = await withOneInFlight({ ordering });
      await hook.post(`deliveries/${log[0].id}/skip`);
      await hook.post(`deliveries/${log[1].id}/skip`);
      await engine.passWitness();
      expect(hook.sink.received).toHaveLength(1);
      give(code);
      expect(await hook.attempted(2)).toMatchObject([
        { status: "skipped", attempts: [{ status_code: code }] },
        { status: "skipped", attempts: [] },
        { status: "succeeded" },
      ]);
      expect(await hook.read()).toMatchObject({ backlog: 0, consecutive_failures: 0 });
    },
  );

  test("a replay joins the back of the queue in order, with its sequences and a full schedule", async () => {
    const hook = await createHook({ retry_schedule: "1s" }, () => 500);
    const events = await hook.publish(5);
    await hook.failUntil(9);
    await hook.sink.take(9);
    hook.sink.answer = ({ headers }) => (headers["x-kb-attempt"] === "3" ? 500 : 204);
    const job = await hook.post("replay", { since: events[1].created_at, until: events[3].created_at });
    expect(job).toMatchObject({ status: "done", processed: 2 });
    await hook.publish(1);
    for (const attempts of [9, 11, 13]) {
      await hook.attempted(attempts);
      clock.advance(MINUTE);
    }
    expect(sequences(await hook.sink.take(6))).toEqual([5, 2, 2, 3, 3, 6]);
    await expect
      .poll(hook.statuses)
      .toEqual(["exhausted", "succeeded", "succeeded", "exhausted", "succeeded", "succeeded"]);
  });

  test("the delivery log pages newest first under every filter", async () => {
    const hook = await createHook({}, ({ body }) => (body.sequence === 9 ? 500 : 204));
    const types = ["card.made", "card.lost", "user.made"];
    const events = await hook.publish(range(20).map((n) => ({ type: types[n % 3] })));
    const log = await hook.attempted(9);
    for (const at of [11, 12, 17]) await hook.post(`deliveries/${log[at].id}/skip`);
    await hook.post("replay", { since: LONG_AGO, until: events[3].created_at, status: "succeeded" });
    const all = (await hook.log()).reverse();
    expect(all.map((each) => each.sequence)).toEqual(range(20).reverse());

    for (const status of ["", "pending", "retrying", "succeeded", "exhausted", "skipped"]) {
      for (const type of ["", "card.*", "user.made"]) {
        const filter = `${status && `&status=${status}`}${type && `&type=${type}`}`;
        const found = [];
        for (let page = { has_more: true, next_cursor: "", data: [] }; page.has_more; found.push(...page.data))
          page = await hook.api.get(
            `${hook.path}/deliveries?limit=3${filter}${page.next_cursor && `&cursor=${page.next_cursor}`}`,
          );
        const wanted = all.filter(
          (each) => each.status.startsWith(status) && each.type.startsWith(type.replace("*", "")),
        );
        expect(found, filter).toEqual(wanted);
      }
    }
    expect(await hook.log(`event_id=${events[8].id}`)).toMatchObject([{ sequence: 9, status: "retrying" }]);
    expect(await hook.log(`event_id=${events[8].id}&status=pending`)).toEqual([]);
  });
});

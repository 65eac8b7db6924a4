import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

describe.each(STORES)("on %s", (store) => {
  test("a recovery mends what an outage broke in every org, and nothing else", async () => {
    const { api } = await startTestServer(store, { retrySchedule: "1ms" });
    const sink = await startSink(() => 500);
    for (const org of ["a", "b"]) await api.put(`/v1/orgs/${org}`, { name: org, allow_private: true });
    const state = async (org: string, uid: string) => {
      const { status, exhausted } = await api.get(`/v1/webhooks/${uid}`, { org });
      return `${status} ${exhausted}`;
    };
    /** Each event fails twice, and the tenth failure pauses the webhook. */
    async function fail(org: string, uid: string, count: number) {
      await api.post("/v1/webhooks", { uid, url: `${sink.url}/${uid}`, events: [uid] }, { org });
      const events = Array.from({ length: count }, (_, data) => ({ type: uid, data }));
      await api.post("/v1/events/batch", { events }, { org });
      await expect.poll(() => state(org, uid)).toBe(count < 5 ? `active ${count}` : "paused 5");
    }
    await fail("a", "long-dead", 5);
    const since = new Date(Date.now() + 1).toISOString();
    await fail("b", "paused", 7);
    await fail("a", "holed", 2);
    await fail("b", "by-hand", 1);
    await api.post("/v1/webhooks/by-hand/pause", {}, { org: "b" });
    await fail("a", "disabled", 1);
    await api.patch("/v1/webhooks/disabled", { active: false }, { org: "a" });
    await sink.take(sink.received.length);
    sink.answer = () => 204;

    const recover = (body: object, options = {}) => api.post("/v1/recoveries", { since, ...body }, options);
    expect(await recover({ dry_run: true }, { org: "a" })).toMatchObject({ id: null, webhooks: 0, deliveries: 2 });
    expect(await recover({ dry_run: true, all_orgs: true, until: since })).toMatchObject({
      webhooks: 0,
      deliveries: 0,
    });
    expect(await recover({ dry_run: true, all_orgs: true })).toMatchObject({ webhooks: 1, deliveries: 8 });
    expect(await state("b", "paused")).toBe("paused 5");
    const { key } = await api.post("/v1/keys", { name: "k", role: "admin", scopes: ["webhooks:manage"] }, { org: "a" });
    expect((await api.request("POST", "/v1/recoveries", { since, all_orgs: true }, { key })).status).toBe(403);

    const { id } = await recover({ all_orgs: true });
    await expect
      .poll(() => api.get(`/v1/jobs/${id}`))
      .toMatchObject({ kind: "recovery", status: "done", processed: 8 });
    const arrived = await sink.take(9);
    const sentTo = (path: string) => arrived.filter((each) => each.path === path).map(({ body }) => body.data);
    expect([sentTo("/paused"), sentTo("/holed")]).toEqual([
      [0, 1, 2, 3, 4, 5, 6],
      [0, 1],
    ]);
    const states = [state("a", "long-dead"), state("b", "paused"), state("b", "by-hand"), state("a", "disabled")];
    expect(await Promise.all(states)).toEqual(["paused 5", "active 0", "paused 0", "disabled 1"]);
    expect(await recover({ dry_run: true, all_orgs: true })).toMatchObject({ webhooks: 0, deliveries: 0 });
  });
});

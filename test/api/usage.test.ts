import { describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

const DAY_MS = 86_400_000;

describe.each(STORES)("on %s", (store) => {
  test("usage counts each event and delivery once, by org and day, and outlasts retention", async () => {
    const clock = new FakeClock();
    const { api } = await startTestServer(store, { clock, retention: "2d" });
    const [sink, gone] = [await startSink(), await startSink(() => 410)];
    await api.put("/v1/orgs/acme", { name: "Acme", allow_private: true });
    const acme = api.as({ org: "acme" });
    const add = (uid: string, url: string, events = ["*"]) => acme.post("/v1/webhooks", { uid, url, events });
    await add("all", sink.url, ["*", "webhook.*"]);
    await add("gone", gone.url);
    const event = { type: "a", data: 1 };
    for (const _ of ["first", "repeat"]) await acme.post("/v1/events", { ...event, id: "once" });
    // The event, and the notice of the 410.
    await sink.take(2);
    await api.post("/v1/events", event, { org: "default" });
    clock.advance(DAY_MS);
    await acme.post("/v1/events/batch", { events: [event, event] });
    await add("late", sink.url);
    await acme.post("/v1/webhooks/late/backfill", { since: "2026-01-01" });
    await acme.post("/v1/webhooks/all/replay", { since: "2026-01-01", status: "all" });
    clock.advance(28 * DAY_MS);
    await expect.poll(async () => (await acme.get("/v1/webhook-events")).data).toEqual([]);

    const lines = (page) =>
      page.data.map(({ day, org, events, deliveries }) => `${day} ${org} ${events} ${deliveries}`);
    const all = ["2026-10-20 default 1 0", "2026-10-20 acme 1 2", "2026-10-21 acme 2 5"];
    expect(lines(await api.get("/v1/usage"))).toEqual(all);
    const first = await api.get("/v1/usage?limit=2");
    expect([...lines(first), ...lines(await api.get(`/v1/usage?cursor=${first.next_cursor}`))]).toEqual(all);
    const viewer = api.as({
      key: (await acme.post("/v1/keys", { name: "v", role: "viewer", scopes: ["events:read"] })).key,
    });
    expect(lines(await viewer.get("/v1/usage"))).toEqual(all.slice(1));
    clock.advance(DAY_MS);
    expect(lines(await api.get("/v1/usage"))).toEqual(all.slice(2));
    expect(lines(await api.get("/v1/usage?since=2026-10-20&until=2026-10-21"))).toEqual(all.slice(0, 2));
  });
});

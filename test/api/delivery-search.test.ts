import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

describe.each(STORES)("on %s", (store) => {
  test("every mix of filters lists what a walk through all deliveries finds", async () => {
    const { api } = await startTestServer(store);
    const sink = await startSink(({ body }) => (body.data % 5 === 0 ? 500 : 204));
    const orgs = ["a", "b"];
    for (const org of orgs) {
      await api.put(`/v1/orgs/${org}`, { name: org, allow_private: true });
      const add = (uid: string, settings = {}) =>
        api.post("/v1/webhooks", { uid, url: sink.url, events: ["*"], ...settings }, { org });
      await add("quick", { retry_schedule: "1ms" });
      await add("retrying", { ordering: "none", retry_schedule: "1h" });
      await add("paused");
      await api.post("/v1/webhooks/paused/pause", {}, { org });
    }
    const times = [];
    for (let batch = 0; batch < 4; batch++) {
      const events = [0, 1, 2, 3, 4, 5].map((at) => ({
        org: orgs[at % 2],
        type: at < 2 ? "order.paid" : "user.created",
        data: batch * 6 + at,
      }));
      times.push((await api.post("/v1/events/batch", { events })).data[0].created_at);
    }

    async function walk(path: string, query: object, org?: string) {
      const found = [];
      for (let cursor: string, more = true; more; ) {
        const fields = Object.entries({ limit: 7, ...query, cursor }).filter(([, value]) => value !== undefined);
        const page = await api.get(`${path}?${new URLSearchParams(fields)}`, { org });
        found.push(...page.data);
        [cursor, more] = [page.next_cursor, page.has_more];
      }
      return found;
    }
    const walkEach = () =>
      Promise.all(
        orgs.flatMap((org) =>
          ["quick", "retrying", "paused"].map((uid) => walk(`/v1/webhooks/${uid}/deliveries`, {}, org)),
        ),
      );
    const count = (all, status: string) => all.flat().filter((delivery) => delivery.status === status).length;
    await expect.poll(async () => count(await walkEach(), "succeeded")).toBe(38);
    await expect.poll(async () => ["exhausted", "retrying"].map(count.bind(null, await walkEach()))).toEqual([5, 5]);
    const lists = await walkEach();
    const all = lists
      .flat()
      .sort((x, y) => y.created_at.localeCompare(x.created_at) || y.org.localeCompare(x.org) || y.id - x.id);
    expect(all).toHaveLength(72);

    const ids = (deliveries) => deliveries.map(({ id }) => id);
    for (const status of [undefined, "pending", "retrying", "succeeded", "exhausted"]) {
      for (const [type, since, until] of [[], ["order.*"], [undefined, times[1], times[3]]]) {
        const query = { status, type, since, until };
        const wanted = all.filter(
          (each) =>
            each.status === (status ?? each.status) &&
            (!type || each.type === "order.paid") &&
            (!since || (each.created_at >= since && each.created_at < until)),
        );
        const ofQuick = wanted.filter((each) => each.webhook_id === lists[0][0].webhook_id);
        const expectList = async (list, deliveries) =>
          expect(ids(await list), JSON.stringify(query)).toEqual(ids(deliveries));
        await expectList(walk("/v1/deliveries", { ...query, all_orgs: true }), wanted);
        await expectList(
          walk("/v1/deliveries", query, "b"),
          wanted.filter(({ org }) => org === "b"),
        );
        await expectList(walk("/v1/deliveries", { ...query, webhook_id: "quick" }, "a"), ofQuick);
      }
    }
    const backwards = await api.request("GET", "/v1/deliveries?all_orgs=true&since=2026-02-01&until=2026-01-01");
    expect(backwards.body).toMatchObject({ status: 422, field: "until" });
  });
});

import { expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

test.each(STORES)("on %s, the notice org gets each org's notices once, and no other org does", async (store) => {
  const { api, logs } = await startTestServer(store, { noticeOrg: "ops" });
  expect(logs).toContainEqual(expect.objectContaining({ level: "warn", org: "ops" }));
  const [pager, gone] = [await startSink(), await startSink(() => 410)];
  for (const org of ["ops", "a", "b"]) await api.put(`/v1/orgs/${org}`, { name: org, allow_private: true });
  await api.post("/v1/webhooks", { url: pager.url, events: ["webhook.*"] }, { org: "ops" });
  for (const org of ["ops", "a", "b"]) {
    const { id } = await api.post("/v1/webhooks", { url: gone.url, events: ["*"] }, { org });
    await api.post("/v1/events", { type: "a", data: 1 }, { org });
    expect((await pager.next()).body).toMatchObject({ type: "webhook.disabled", data: { org, webhook: { id } } });
  }
  const about = async (org: string) =>
    (await api.get("/v1/webhook-events?type=webhook.*", { org })).data.map(({ data }) => data.org);
  expect([await about("ops"), await about("a")]).toEqual([["ops", "a", "b"], ["a"]]);
  expect(logs.filter((line) => line.notice).map((line) => line.org)).toEqual(["ops", "a", "b"]);
});

import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { storedText } from "../support/stored-text.js";
import { STORES, startTestServer } from "../support/test-server.js";

const PATH = "/services/T1/B2/path-token-0001?key=query-token-0002";
const TOKENS = /path-token|query-token|header-token/;

describe.each(STORES)("on %s", (store) => {
  test("only those who manage a webhook see more of its URL than the origin", async () => {
    const { api, logs, settings } = await startTestServer(store, { retrySchedule: "1ms,1ms" });
    const sink = await startSink(({ path, headers }) => ({ status: 500, body: `${path} ${headers["x-token"]}` }));
    const input = { url: sink.url + PATH, events: ["*"], description: "Team chat" };
    const { id } = await api.post("/v1/webhooks", { ...input, headers: { "x-token": "header-token-0003" } });
    await api.post("/v1/events", { type: "a", data: 1 });
    expect((await sink.take(3))[0].path).toBe(PATH);
    await expect.poll(async () => (await api.get("/v1/webhook-events?type=webhook.*")).data).toHaveLength(2);
    expect((await api.get(`/v1/webhooks/${id}`)).url).toBe(input.url);
    expect((await api.post(`/v1/webhooks/${id}/test`)).response_body).toBe("[redacted] [redacted]");

    const viewer = api.as(await api.post("/v1/keys", { name: "v", role: "viewer", scopes: ["events:read"] }));
    const paths = ["webhooks", `webhooks/${id}`, `webhooks/${id}/deliveries`, "webhook-events?type=webhook.*"];
    const seen = await Promise.all(paths.map((path) => viewer.get(`/v1/${path}`)));
    const [list, one, deliveries, notices] = seen;
    for (const webhook of [list.data[0], one, notices.data[0].data.webhook])
      expect(webhook).toMatchObject({ id, url: sink.url, description: "Team chat" });
    expect(one.headers).toBeNull();
    expect(deliveries.data[0].attempts[0].response_body).toBe("[redacted] [redacted]");
    expect(TOKENS.exec(JSON.stringify([seen, logs]) + (await storedText(settings)))?.[0]).toBeUndefined();
  });

  test("a URL can be changed to its own origin", async () => {
    const { api } = await startTestServer(store);
    const sink = await startSink();
    const { id } = await api.post("/v1/webhooks", { url: sink.url + PATH, events: ["*"] });
    expect((await api.patch(`/v1/webhooks/${id}`, { url: sink.url })).url).toBe(`${sink.url}/`);
  });
});

test("the user and password of a URL are hidden where an answer names them", async () => {
  const { api } = await startTestServer("sqlite");
  const sink = await startSink(({ headers }) => ({
    status: 401,
    body: `refused ${atob(headers.authorization.slice(6))}`,
  }));
  const url = sink.url.replace("//", "//user-token-1:pass%3Aword-2@");
  const { id } = await api.post("/v1/webhooks", { url, events: ["*"] });
  expect((await api.post(`/v1/webhooks/${id}/test`)).response_body).toBe("refused [redacted]:[redacted]");
});

test("an erasure leaves no copy in SQLite's file or log", async () => {
  const { api, settings } = await startTestServer("sqlite");
  const sink = await startSink(({ text }) => ({ status: 200, body: text }));
  const webhook = await api.post("/v1/webhooks", { url: sink.url, events: ["*"] });
  const ids = [];
  for (const times of [1, 2000])
    ids.push((await api.post("/v1/events", { type: "a", data: "personal-data ".repeat(times) })).id);
  await expect.poll(async () => (await api.get(`/v1/webhooks/${webhook.id}`)).backlog).toBe(0);
  expect(await storedText(settings)).toContain("personal-data");
  await api.post("/v1/erasures", { event_ids: ids });
  await expect.poll(async () => (await storedText(settings)).includes("personal-data")).toBe(false);
});

import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addWebhook, feedOf, IDLE_URL, invalid, readAll, refusal, shareServer } from "./harness.js";

const legacy = { header: "X-Sig", signed: "{body}", value: "{digest}", encoding: "hex" };

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store, { retrySchedule: "1h" });

  test("a webhook is created with its defaults, and its secret is shown only then", async () => {
    const org = await server.newOrg();
    const { status, body, headers } = await org.request("POST", "/v1/webhooks", {
      url: ` ${IDLE_URL} `,
      events: ["*"],
    });
    const { secret, warnings, ...shown } = body;
    expect([status, warnings, headers.get("cache-control")]).toEqual([201, [], "no-store"]);
    expect(secret).toMatch(/^whsec_[A-Za-z0-9+/]{32}$/);
    expect(shown).toMatchObject({
      url: IDLE_URL,
      status: "active",
      payload: "full",
      format: "standard",
      ordering: "strict",
    });
    expect(await org.get(`/v1/webhooks/${shown.id}`)).toEqual(shown);
    expect(await org.get("/v1/webhooks")).toEqual({ data: [shown], next_cursor: null, has_more: false });
  });

  test.each([
    [{ url: "example.com/hook" }, "url"],
    [{ url: `${IDLE_URL}\nhttps://b` }, "url"],
    [{ events: [] }, "events"],
    [{ events: "*" }, "events"],
    [{ events: ["*", "card*"] }, "events[1]"],
    [{ description: "a\0b" }, "description"],
    [{ payload: "fat" }, "payload"],
    [{ header_prefix: "X KB" }, "header_prefix"],
    [{ header_prefix: "webhook" }, "header_prefix"],
    [{ secret: " " }, "secret"],
    [{ first_sequence: 0 }, "first_sequence"],
    [{ uid: "events" }, "uid"],
    [{ max_in_flight: 257 }, "max_in_flight"],
    [{ rate_limit: 0 }, "rate_limit"],
    [{ retry_schedule: ["5"] }, "retry_schedule"],
    [{ filter: { status: "x" } }, "filter.status"],
    [{ filter: { "data.a": { $regex: "x" } } }, "filter.data.a.$regex"],
    [{ headers: { "Webhook-Signature": "x" } }, "headers"],
    [{ headers: { "x-kb-event": "x" } }, "headers"],
    [{ headers: { "X-A": "a\r\nX-B: b" } }, "headers.X-A"],
    [{ legacy_signature: true }, "legacy_signature"],
    [{ legacy_signature: { ...legacy, signed: "{id}" } }, "legacy_signature.signed"],
    [{ evnts: ["*"] }, "evnts"],
  ])("%j is refused at creation and later, and changes nothing", async (fields, field) => {
    const org = await server.newOrg();
    const { id } = await addWebhook(org);
    const before = await org.get("/v1/webhooks");
    expect(await org.request("POST", "/v1/webhooks", { url: IDLE_URL, events: ["*"], ...fields })).toMatchObject(
      invalid(field),
    );
    expect(await org.request("PATCH", `/v1/webhooks/${id}`, { active: false, ...fields })).toMatchObject(
      invalid(field),
    );
    expect(await org.get("/v1/webhooks")).toEqual(before);
  });

  // Registration makes no connection, and these forms need no look-up.
  test("loopback, in any spelling, is refused for an org that is not marked allow_private", async () => {
    const org = await server.newOrg();
    const { id } = await addWebhook(org);
    await server.api.put(`/v1/orgs/${org.uid}`, { name: "n", allow_private: false });
    const hosts = [
      "127.0.0.1",
      "127.1",
      "0x7f.1",
      "2130706433",
      "[::1]",
      "[::ffff:127.0.0.1]",
      "[::127.0.0.1]",
      "localhost",
      "localhost.",
    ];
    for (const url of hosts.map((host) => `https://${host}:1/`)) {
      const refused = refusal(422, "address_refused", /inturn dev.*inturn listen|inturn listen.*inturn dev/);
      expect(await org.request("POST", "/v1/webhooks", { url, events: ["*"] }), url).toMatchObject(refused);
      expect(await org.request("PATCH", `/v1/webhooks/${id}`, { url }), url).toMatchObject(refused);
    }
    expect(await org.post(`/v1/webhooks/${id}/test`)).toMatchObject({
      ok: false,
      error: expect.stringMatching(/public|private|refused|http/),
    });
  });

  test("credentials and headers are sent, read as redacted, and survive being sent back", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const url = `${sink.url.replace("//", "//u:p%40x@")}/in?p=%2Fa`;
    const made = await addWebhook(org, { url, headers: { "X-Token": "t0ken" } });
    expect(JSON.stringify(made)).not.toMatch(/p%40x|t0ken/);
    await org.patch(`/v1/webhooks/${made.id}`, { url: made.url, headers: { ...made.headers, "X-More": "m" } });
    await org.post("/v1/events", { type: "a", data: 1 });
    const headers = { authorization: `Basic ${btoa("u:p@x")}`, "x-token": "t0ken", "x-more": "m" };
    expect(await sink.next()).toMatchObject({ path: "/in?p=%2Fa", headers });
  });

  test("a uid is unique in its org, and stands for the id", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    const [named, plain] = [
      await addWebhook(org, { uid: "old/7" }),
      await addWebhook(org),
      await addWebhook(other, { uid: "old/7" }),
    ];
    expect((await org.get("/v1/webhooks/old%2F7")).id).toBe(named.id);
    expect(await org.request("PATCH", `/v1/webhooks/${plain.id}`, { uid: "old/7" })).toMatchObject(
      refusal(409, "conflict", "uid"),
    );
    expect(await readAll(org, "/v1/webhooks?uid=old/7")).toMatchObject([{ id: named.id }]);
    expect(await readAll(org, "/v1/webhooks?uid=old/7&all_orgs=true&limit=1")).toMatchObject([
      { org: org.uid },
      { org: other.uid },
    ]);
  });

  test("`events` applies to later events, and other changes from the next attempt", async () => {
    const [org, broken, sink] = [await server.newOrg(), await startSink(() => 500), await startSink()];
    const { id } = await addWebhook(org, { url: broken.url, events: ["a"] });
    await addWebhook(org, { events: ["none"] });
    const publish = (data: number) =>
      org.post("/v1/events/batch", { events: ["a", "b"].map((type) => ({ type, data })) });
    await publish(1);
    const failing = { id, consecutive_failures: 1, backlog: 1, next_attempt_at: expect.any(String) };
    await expect.poll(() => readAll(org, "/v1/webhooks?failing=true")).toMatchObject([failing]);
    await org.patch(`/v1/webhooks/${id}`, { url: sink.url, events: ["b"], header_prefix: "X-Acme" });
    await publish(2);
    expect(await sink.take(2)).toMatchObject([
      { body: { type: "a", data: 1, sequence: 1 }, headers: { "x-acme-attempt": "2" } },
      { body: { type: "b", data: 2, sequence: 2 } },
    ]);
  });

  test("a paused webhook queues, a disabled one does not, and a deleted one is gone", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const path = `/v1/webhooks/${(await addWebhook(org, { url: sink.url })).id}`;
    const publish = (data: string) => org.post("/v1/events", { type: "a", data });
    await org.post(`${path}/pause`);
    await publish("while paused");
    expect(await org.patch(path, { active: true })).toMatchObject({ status: "paused", active: true, backlog: 1 });
    expect(await org.patch(path, { active: false })).toMatchObject({ status: "disabled", active: false });
    await publish("while disabled");
    expect(await readAll(org, "/v1/webhooks?status=disabled")).toMatchObject([{ backlog: 1, status_reason: "manual" }]);
    expect(await readAll(org, "/v1/webhooks?status=active")).toEqual([]);
    await org.patch(path, { active: true });
    await publish("afterwards");
    expect((await sink.take(2)).map(({ body }) => body.data)).toEqual(["while paused", "afterwards"]);
    await org.delete(path);
    for (const method of ["GET", "DELETE"])
      expect(await org.request(method, path)).toMatchObject(refusal(404, "not_found"));
    expect(await feedOf(org, "type=*")).toHaveLength(3);
  });

  test("a filtered-out event takes no sequence number", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    await addWebhook(org, { url: sink.url, first_sequence: 2 ** 40, filter: { "data.card.status": "verified" } });
    const events = ["verified", "new", undefined, "verified"].map((status, n) => ({
      type: "a",
      data: { n, card: { status } },
    }));
    await org.post("/v1/events/batch", { events });
    expect((await sink.take(2)).map(({ body }) => [body.data.n, body.sequence - 2 ** 40])).toEqual([
      [0, 0],
      [3, 1],
    ]);
  });

  test("a test send goes out in any status, outside the queue, the feed and the counters", async () => {
    const [org, sink] = [await server.newOrg(), await startSink(() => ({ status: 410, body: "gone away" }))];
    const path = `/v1/webhooks/${(await addWebhook(org, { url: sink.url })).id}`;
    expect(await org.post(`${path}/test`)).toMatchObject({ ok: false, status_code: 410, response_body: "gone away" });
    const body = { type: "webhook.test", data: {}, test: true, sequence: 0 };
    expect(await sink.next()).toMatchObject({ body, headers: { "x-kb-delivery": "0" } });
    expect(await org.get(path)).toMatchObject({ status: "active", consecutive_failures: 0 });

    sink.answer = () => 200;
    await org.patch(path, { active: false });
    expect(await org.post(`${path}/test`, '{"type":"card.made","data":1.10}')).toMatchObject({ ok: true, error: null });
    expect((await sink.next()).text).toMatch(/"type":"card.made".*"data":1\.10,/);
    expect([await feedOf(org, "type=*&type=webhook.test"), await readAll(org, `${path}/deliveries`)]).toEqual([[], []]);
    expect((await org.get("/v1/stats")).totals).toMatchObject({ succeeded: 0, failed: 0 });
  });

  test.each([undefined, "application/json", "application/x-www-form-urlencoded", ""])(
    "a POST without a body is accepted with the Content-Type %j",
    async (type) => {
      const org = await server.newOrg();
      const headers = type === undefined ? {} : { "content-type": type };
      expect((await org.post(`/v1/webhooks/${(await addWebhook(org)).id}/pause`, undefined, { headers })).status).toBe(
        "paused",
      );
    },
  );

  test("stats and metrics count attempts and what waits", async () => {
    const [org, sink] = [await server.newOrg(), await startSink(({ body }) => (body.data === 2 ? 500 : 204))];
    const read = async () => (await server.api.request("GET", "/metrics")).text;
    const names = [
      "events_published_total",
      'attempts_total{outcome="success"}',
      'attempts_total{outcome="http_error"}',
      'backlog{status="active"}',
    ];
    const figures = (text: string) => names.map((name) => Number.parseFloat(text.split(`\ninturn_${name} `)[1]));
    const before = figures(await read());
    const [{ id }, idle] = [await addWebhook(org, { url: sink.url }), await addWebhook(org, { events: ["none"] })];
    await org.post("/v1/events/batch", { events: [0, 1, 2, 3].map((data) => ({ type: "a", data })) });
    const stats = { totals: { succeeded: 2, failed: 1 }, webhooks: { failing: 1 }, backlog: 2 };
    for (const query of ["", "range=1h", "range=7d", `range=30d&webhook_id=${id}`])
      await expect.poll(() => org.get(`/v1/stats?${query}`)).toMatchObject(stats);
    expect(await org.get(`/v1/stats?webhook_id=${idle.id}`)).toMatchObject({ totals: { succeeded: 0 }, backlog: 0 });
    const metrics = await read();
    expect(figures(metrics).map((figure, at) => figure - before[at])).toEqual([4, 2, 1, 2]);
    expect(metrics).not.toMatch(/wh_|org-\d/);
  });
});

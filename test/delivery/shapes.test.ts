import { CloudEvent, HTTP } from "cloudevents";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { failingOnThrow } from "#dist/delivery/destinations/destination";
import { requestBuilderFor } from "#dist/delivery/destinations/request-builder";
import { FORM_TYPE } from "#dist/protocol/template";
import { readFacts } from "#dist/receiver/event";
import { defaultConfig } from "#dist/rules/webhook-config";
import { addKey, addWebhook, invalid, shareServer, times } from "../api/harness.js";
import { HOSTILE_TEMPLATES } from "../support/hostile-templates.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";

const verify = (secret: string, { text, headers }) => new Webhook(secret).verify(text, headers, { jsonParse: false });

test("an attempt that is withdrawn while its template is rendered is neither sent nor a failure", async () => {
  const config = defaultConfig({ url: "http://127.0.0.1:1/", shown: "" }, { secret: `whsec_${"A".repeat(32)}` });
  config.settings.template = { body: '"{{ type }}"' };
  const build = requestBuilderFor({ ...config, publicId: "wh_1", org: "default" }, "test");
  const destination = failingOnThrow(() => ({
    send: async (attempt) => ({ sent: `${(await build(attempt)).body}` }),
  }))();
  // Data of this size is rendered on a thread.
  const event = { id: "e", type: "a", orgId: 1, createdAt: 1, apiVersion: "1", data: `"${"x".repeat(300_000)}"` };
  let isWanted = true;
  const attempt = { deliveries: [{ id: 1, sequence: 1, attempts: 0, event }], now: 0, isStillWanted: () => isWanted };
  expect(await destination.send(attempt)).toEqual({ sent: '"a"' });
  const sending = destination.send(attempt);
  isWanted = false;
  expect(await sending).toMatchObject({ kind: "own_trouble" });
});

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);

  async function setUp(settings: object) {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const { id, secret } = await addWebhook(org, { url: sink.url, ...settings });
    const path = `/v1/webhooks/${id}`;
    const firstError = async () => (await org.get(`${path}/deliveries`)).data.at(-1)?.attempts[0]?.error;
    return { org, sink, secret, path, firstError };
  }

  test("a template replaces the body, which is what is signed and what the preview shows", async () => {
    const template = { body: '{"n": {{ data.n }}, "text": "{{ data.text }}"}' };
    const { org, sink, secret, path } = await setUp({ template });
    const event = await org.post("/v1/events", '{"type":"a","data":{"n":9007199254740993,"text":"\\"é"}}');
    const sent = await sink.next();
    expect(sent.text).toBe('{"n": 9007199254740993, "text": "\\"é"}');
    verify(secret, sent);
    const preview = { template, event_id: event.id };
    expect(await org.post("/v1/template-previews", preview)).toMatchObject({ ok: true, body: sent.text });
    expect((await (await server.newOrg()).request("POST", "/v1/template-previews", preview)).status).toBe(404);
    const { key } = await addKey(org, "viewer", ["events:read"]);
    expect((await org.get(path, { key })).template).toBeNull();

    await org.patch(path, {
      template: { body: "t={{ type }}&d={{ data | json }}", content_type: FORM_TYPE },
      payload: "thin",
    });
    await org.post(`${path}/test`, { data: { withheld: true } });
    const headers = { "content-type": FORM_TYPE, "x-kb-test": "true" };
    expect(await sink.next()).toMatchObject({ text: "t=webhook.test&d=%7B%7D", headers });
  });

  test("a template that fails is a failed attempt, and mending it loses nothing", async () => {
    const { org, sink, path, firstError } = await setUp({ template: { body: "[\n{{ data }}]" } });
    // The second is large enough to be rendered on a thread.
    for (const data of ["private", "x".repeat(300_000)]) await org.post("/v1/events", { type: "a", data });
    await expect.poll(firstError).toMatch(/template failed at line 2: text stands outside quotes/);
    await org.patch(path, { template: { body: "{{ data.size }}" } });
    await org.post(`${path}/resume`);
    expect((await sink.take(2)).map(({ body }) => body)).toEqual([7, 300_000]);
  });

  test.each([
    [{ template: { body: "1" }, batch: { max_events: 2 } }, "template"],
    [{ template: { body: "1", content_type: "text/html" } }, "template.content_type"],
    [{ template: { body: "{{ id" } }, "template.body"],
    [{ template: { body: "1".repeat(20_000) } }, "template.body"],
  ])("%# is refused", async (settings, field) => {
    const { org, path } = await setUp({});
    expect(await org.request("PATCH", path, settings)).toMatchObject(invalid(field));
  });

  test("an org's key that keeps saving long templates is held back, and can still save a short one", async () => {
    const { org, path } = await setUp({});
    const { key } = await addKey(org, "admin", ["webhooks:manage"]);
    const save = async (body: string) => (await org.request("PATCH", path, { template: { body } }, { key })).status;
    const statuses = await Promise.all(times(20, () => save("a ".repeat(8000))));
    expect(new Set(statuses)).toEqual(new Set([200, 429]));
    expect(await save("1")).toBe(200);
  });

  test("a template that would never end is stopped, and another org's is sent meanwhile", async () => {
    const noisy = await setUp({ template: { body: HOSTILE_TEMPLATES["one slow step"] } });
    const quiet = await setUp({ template: { body: "{{ data }}" } });
    for (const { org } of [noisy, quiet]) await org.post("/v1/events", { type: "a", data: 1 });
    expect((await quiet.sink.next()).body).toBe(1);
    await expect.poll(noisy.firstError).toMatch(/limit of 1 s/);
  });

  test("the cloudevents package and the kit read CloudEvents, alone and in batches", async () => {
    const { org, sink, secret, path } = await setUp({ format: "cloudevents" });
    const read = async () => {
      const sent = await sink.next();
      verify(secret, sent);
      const events = [HTTP.toEvent({ headers: sent.headers, body: sent.text })].flat();
      for (const event of events) expect(new CloudEvent(event).validate()).toBe(true);
      return { ...sent, events };
    };
    const object = { type: "card", id: "7" };
    const { id, created_at } = await org.post(
      "/v1/events",
      `{"type":"a/b","object":${JSON.stringify(object)},"data":{"n":1.10}}`,
    );
    const single = await read();
    expect(single.events).toMatchObject([
      { id, type: "a/b", source: `/orgs/${org.uid}`, subject: "7", data: { n: 1.1 } },
    ]);
    expect(single.text).toContain('"data":{"n":1.10}');
    expect(readFacts({ json: single.body })).toMatchObject({
      event: { id, created_at, object, sequence: 1, org_id: org.id },
    });

    await org.patch(path, { batch: { max_events: 10 } });
    await org.post(`${path}/pause`);
    const values = [{ n: 1 }, [2], 3, true];
    await org.post("/v1/events/batch", { events: values.map((data) => ({ type: "a", data })) });
    await org.post(`${path}/resume`);
    const batch = await read();
    expect(batch.headers["content-type"]).toMatch(/^application\/cloudevents-batch\+json/);
    expect(batch.events.map(({ data }) => data)).toEqual(values);

    await org.patch(path, { batch: null, payload: "thin" });
    await org.post(`${path}/test`);
    expect(readFacts({ json: (await read()).body })).toMatchObject({ dataIn: "feed", event: { test: true } });
  });
});

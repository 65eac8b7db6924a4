import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { OPERATOR_KEY } from "../support/api.js";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addWebhook, feedOf, invalid, readAll, refusal, shareServer, times } from "./harness.js";

const unreadable = (cause: RegExp) => refusal(400, "unreadable_request", cause);

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock(Date.now());
  const server = shareServer(store, { clock });

  test.each([
    '{"z":9007199254740993,"b":1.10,"c":1e400,"2":0}',
    '{"s":"a\\u0000b","t":"\\ud800"}',
    '{"t":"ąž مرحبا 😀"}',
    '{"data":{"data":1},"__proto__":{"x":1},"s":"\\"}"}',
    '{"twice":1,"twice":2}',
    "null",
    "-0.0",
    '""',
    "[]",
  ])("the data %s reaches the receiver and the feed as published", async (data) => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const { secret } = await addWebhook(org, { url: sink.url });
    const single = await org.post("/v1/events", `{"data":${data},"type":"a"}`);
    await org.post("/v1/events/batch", `{"events":[{"type":"a","data":${data}}]}`);
    for (const { text, headers } of await sink.take(2)) {
      expect(text).toContain(`"data":${data},"test":false}`);
      expect(Number(headers["content-length"])).toBe(Buffer.byteLength(text));
      new Webhook(secret).verify(text, headers);
    }
    expect((await org.request("GET", "/v1/webhook-events")).text.split(`"data":${data}}`)).toHaveLength(3);
    expect((await org.request("GET", `/v1/webhook-events/${single.id}`)).text).toContain(`"data":${data}}`);
  });

  test.each([
    ["pretty, with CRLF", '{\r\n  "data": 7,\r\n  "type": "a"\r\n}\r\n', "application/json"],
    ["with a BOM", '\ufeff{"type":"a","data":7}', "application/json; charset=UTF-8"],
    ["labelled as a form", '{"type":"a","data":7}', "application/x-www-form-urlencoded"],
    ["with an escaped key", '{"type":"a","d\\u0061ta":7,"object":null}', "text/plain"],
  ])("a body %s gives the same event as the tidy form", async (_, body, type) => {
    const org = await server.newOrg();
    const { id, created_at } = await org.post("/v1/events", body, { headers: { "content-type": type } });
    expect(id).toMatch(/^evt_[0-9a-f]{32}$/);
    expect(created_at).toMatch(/T\d\d:\d\d:\d\d\.\d{6}Z$/);
    expect(await feedOf(org)).toEqual([
      { id, type: "a", created_at, org_id: org.id, api_version: "1", object: null, data: 7 },
    ]);
  });

  test("a character that is split between two TCP writes is joined", async () => {
    const org = await server.newOrg();
    const body = Buffer.from('{"type":"a","data":"😀"}');
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
    socket.write(
      `POST /v1/events HTTP/1.1\r\nhost: x\r\nauthorization: Bearer ${OPERATOR_KEY}\r\ninturn-org: ${org.uid}\r\n` +
        `expect: 100-continue\r\nconnection: close\r\ncontent-length: ${body.length}\r\n\r\n`,
    );
    socket.write(body.subarray(0, -4));
    await once(socket, "readable");
    socket.write(body.subarray(-4));
    expect(await text(socket)).toContain("202 Accepted");
    expect(await feedOf(org)).toMatchObject([{ data: "😀" }]);
  });

  test.each([
    ["Latin-1", Buffer.from('{"type":"a","data":"é"}', "latin1"), unreadable(/UTF-8/)],
    ["gzip", gzipSync('{"type":"a","data":1}'), unreadable(/uncompressed/)],
    ["two data keys", '{"type":"a","data":1,"data":2}', unreadable(/duplicate.*data/)],
    ["cut off", '{"type":"a","data":{"b":', unreadable(/JSON/)],
    ["bad JSON in data", '{"type":"a","data":{b:1}}', unreadable(/data.*JSON/)],
    ["two documents", '{"type":"a","data":1}\n{"type":"a","data":2}', unreadable(/JSON/)],
    ["a list", '[{"type":"a","data":1}]', invalid("body")],
    ["null", "null", invalid("body")],
    ["nothing", undefined, invalid("type")],
    ["no data", { type: "a" }, invalid("data")],
    ["a typo", { type: "a", data: 1, objcet: {} }, invalid("objcet")],
    ["__proto__", '{"type":"a","data":1,"__proto__":{}}', invalid("__proto__")],
    ...["", "a b", "a..b", ".a", "a.*", "a\0", "é", "a\n", "webhook.paused", 5].map((type) => [
      `the type ${JSON.stringify(type)}`,
      { type, data: 1 },
      invalid("type"),
    ]),
    ["a fraction as id", { type: "a", data: 1, object: { type: "o", id: 1.5 } }, invalid("object.id")],
    ["a NUL in an id", { type: "a", data: 1, object: { type: "o", id: "\0" } }, invalid("object.id")],
    ["half a pair", { type: "a", data: 1, api_version: "\ud800" }, invalid("api_version")],
    ["a bad own id", { type: "a", data: 1, id: "a.b" }, invalid("id")],
    ["a long own id", { type: "a", data: 1, id: "a".repeat(129) }, invalid("id")],
  ])("a body with %s is refused, and nothing is stored", async (_, body, expected) => {
    const org = await server.newOrg();
    const answer = await org.request("POST", "/v1/events", body);
    expect(answer).toMatchObject(expected);
    expect(answer.headers.get("content-type")).toBe("application/problem+json");
    expect(await feedOf(org)).toEqual([]);
  });

  test("a whole number as an object's id is taken as its digits", async () => {
    const org = await server.newOrg();
    const ids = ["42", "9007199254740993", '"x"', "123456789012345678901234567890"];
    const events = ids.map(
      (id) => `{"id":"own${id.length}","type":"a","data":{"id":1},"object":{"type":"o","id":${id}}}`,
    );
    await org.post("/v1/events/batch", `{"events":[{"type":"a","data":0,"object":null},${events}]}`);
    expect((await feedOf(org)).slice(1).map(({ object }) => object.id)).toEqual(
      ids.map((id) => id.replaceAll('"', "")),
    );
  });

  test("a batch is stored all or none, in order, across orgs", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    const good = times(4, (data) => ({ type: "a", data, ...(data === 2 && { org: other.uid }) }));
    const send = (last: object, api = org) => api.request("POST", "/v1/events/batch", { events: [...good, last] });
    expect(await send({ type: "a b", data: 1 })).toMatchObject(invalid("events[4].type"));
    expect(await send({ type: "a", data: 1, org: "nobody" })).toMatchObject(
      refusal(404, "org_not_found", "events[4].org"),
    );
    expect(await send(good[0], server.api)).toMatchObject(refusal(400, "org_required", "events[0].org"));
    expect(await org.request("POST", "/v1/events/batch", { events: [] })).toMatchObject(invalid("events"));
    expect([await feedOf(org), await feedOf(other)]).toEqual([[], []]);

    const { status, body } = await send({ type: "b", data: 4 });
    expect(status).toBe(202);
    expect(await feedOf(org)).toMatchObject([0, 1, 3, 4].map((data) => ({ ...body.data[data], data })));
    expect(await feedOf(other)).toMatchObject([{ ...body.data[2], data: 2 }]);
  });

  test("an event's own id is unique in its org", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    const event = { id: "Order_1-a", type: "a", data: { n: 1 } };
    const answers = await Promise.all(times(10, () => org.post("/v1/events", event)));
    expect(answers).toEqual(times(10, () => ({ id: event.id, type: "a", created_at: answers[0].created_at })));
    expect((await org.post("/v1/events/batch", { events: [event, event] })).data).toEqual(answers.slice(0, 2));
    for (const change of [{ data: 2 }, { type: "b" }, { object: { type: "o", id: 1 } }]) {
      expect(await org.request("POST", "/v1/events", { ...event, ...change })).toMatchObject(
        refusal(409, "conflict", "id"),
      );
    }
    await other.post("/v1/events", { ...event, data: 2 });
    expect(await feedOf(org)).toMatchObject([event]);
    expect(await other.get(`/v1/webhook-events/${event.id}`)).toMatchObject({ data: 2 });
  });

  test("the catalog shows an org the declared types and those published to it", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    await org.post("/v1/events", { type: "cat.mine", data: 1 });
    await other.post("/v1/events", { type: "cat.theirs", data: 1 });
    const declared = { description: "For all", schema: { type: "object" }, example: { n: 1 } };
    await server.api.put("/v1/event-types/cat.all", declared);
    expect((await readAll(org, "/v1/webhooks/events?limit=1")).filter(({ name }) => name.startsWith("cat."))).toEqual([
      { name: "cat.all", deprecated: false, ...declared },
      { name: "cat.mine", description: null, deprecated: false, schema: null, example: null },
    ]);
    const { warnings } = await addWebhook(org, { events: ["cat.*", "cat.all", "cat.theirs", "Cat.mine", "webhook.*"] });
    expect(warnings).toEqual([expect.stringContaining("cat.theirs"), expect.stringContaining("Cat.mine")]);
  });

  test("a declared schema is enforced, and the refusal points at the field", async () => {
    const org = await server.newOrg();
    const line = { type: "object", required: ["sku"], properties: { at: { type: "string", pattern: "^\\d" } } };
    const schema = {
      properties: { lines: { items: { $ref: "#/$defs/line" } } },
      additionalProperties: false,
      $defs: { line },
    };
    await server.api.put("/v1/event-types/order.paid", { schema });
    const event = (data: unknown) => ({ type: "order.paid", data });
    for (const [data, field] of [
      [{ lines: [{ sku: 1 }, {}] }, "data.lines[1].sku"],
      [{ lines: [{ sku: 1, at: "soon" }] }, "data.lines[0].at"],
      [{ extra: 1 }, "data.extra"],
    ]) {
      const [single, batch] = [event(data), { events: [event({}), event(data)] }];
      expect((await org.request("POST", "/v1/events", single)).body).toMatchObject({
        code: "schema_violation",
        status: 422,
        field,
      });
      expect((await org.request("POST", "/v1/events/batch", batch)).body.field).toBe(`events[1].${field}`);
    }
    expect(await feedOf(org)).toEqual([]);
    await org.post("/v1/events", event({ lines: [{ sku: 1 }] }));
    await server.api.put("/v1/event-types/order.paid", {});
    await org.post("/v1/events", event({ extra: 1 }));
    expect(await feedOf(org)).toHaveLength(2);
  });

  test.each([
    [{ schema: { type: "objekt" } }, "schema"],
    [{ schema: { $ref: "#/$defs/missing" } }, "schema"],
    [{ schema: { $ref: "#" } }, "schema"],
    [{ schema: { pattern: "(" } }, "schema"],
    [{ schema: { properties: { id: { type: "string" } } }, example: { id: 1 } }, "example.id"],
    [{ description: "a\0" }, "description"],
  ])("the declaration %j is refused", async (body, field) => {
    expect(await server.api.request("PUT", "/v1/event-types/never", body)).toMatchObject({
      status: 422,
      body: { field },
    });
    expect(await readAll(server.api, "/v1/webhooks/events")).not.toContainEqual(
      expect.objectContaining({ name: "never" }),
    );
  });

  test("order, ids and times go on rising when the clock steps back an hour", async () => {
    const org = await server.newOrg();
    const published: any[] = [];
    for (const step of [0, 0, -3_600_000, 0, 3_600_001]) {
      clock.advance(step);
      published.push(await org.post("/v1/events", { type: "a", data: step }));
    }
    expect(await feedOf(org)).toMatchObject(published);
    for (const key of ["id", "created_at"]) {
      const values = published.map((event) => event[key]);
      expect(values).toEqual([...new Set(values)].sort());
    }
  });
});

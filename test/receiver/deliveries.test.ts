import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { generateSigningKey, publicKeyOf } from "#dist/protocol/secrets";
import { createRequestBuilder } from "#dist/protocol/wire";
import { createReceiver } from "#dist/receiver/index";
import { sign } from "#dist/receiver/verify/node";
import { deadLetters, deliver, envelope, newInbox, OTHER_SECRET, SECRET, signed, testReceiver } from "./support.js";

const DATA = '{"z":9007199254740993,"b":1.10,"c":1e400,"2":0,"data":{"__proto__":"\\"}"}}';

/** A receiver that has handled each delivery by the time it answers. */
async function recorder(options = {}) {
  const receiver = testReceiver({ inbox: await newInbox(), mode: "inline", ...options });
  const seen = [];
  receiver.on("*", (event, { rawData, rawBody }) => seen.push({ ...event, rawData, rawBody }), { test: true });
  const post = async ({ body, headers }) => {
    const answer = await receiver.receive(body, headers);
    return answer.body ? JSON.parse(answer.body) : answer.status;
  };
  return { seen, post };
}

/** A request as the server builds it. */
function fromSender({ format = "standard", keys = { current: { secret: SECRET } }, test = false, data = DATA } = {}) {
  const settings = { format, payload: "full", header_prefix: null, legacy_signature: null, header_names: null };
  const build = createRequestBuilder({ webhookId: "wh_1", settings, keys, headers: {}, userAgent: "test" });
  const event = { id: "e1", type: "a.b", createdAt: 1e15, orgId: 1, apiVersion: "1", objectType: null, data };
  const { body, headers } = build(event, { deliveryId: 1, sequence: 1, number: 1, test, now: Date.now() });
  return { body, headers: new Headers(headers.flatMap((name, at) => (at % 2 ? [] : [[name, headers[at + 1]]]))) };
}

test.each(["standard", "compact", "raw", "svix"])(
  "data in the %s format reaches a handler as published",
  async (format) => {
    const { seen, post } = await recorder({ rawBodies: ["raw", "svix"].includes(format) });
    expect([await post(fromSender({ format })), await post(fromSender({ format, test: true }))]).toEqual([204, 204]);
    expect(seen).toMatchObject([false, true].map((test) => ({ id: "e1", rawData: DATA, test })));
    expect(Object.keys(seen[0].data.data)).toEqual(["__proto__"]);
  },
);

test("raw data that looks like an envelope stays data, and needs its signed id", async () => {
  const { seen, post } = await recorder({ rawBodies: true, describe: (body) => ({ type: `kind.${body.type}` }) });
  const data = '{"id":"other","type":"x","data":1,"test":true}';
  const request = fromSender({ format: "raw", data });
  expect(await post(request)).toBe(204);
  request.headers.delete("webhook-signature");
  expect(await post(request)).toMatchObject({ status: 400, code: "missing_header" });
  expect(seen).toMatchObject([{ id: "e1", type: "kind.x", test: false, rawData: data }]);
});

test.each([
  ["of 18 bytes", { secret: "whsec_plJ3nmyCDGBKInavdOK15jsl" }],
  ["with no prefix", { secret: SECRET.slice("whsec_".length) }],
  ["beside an Ed25519 key", generateSigningKey("ed25519")],
])("the svix format is read with no setting, under a secret %s", async (_, current) => {
  const { seen, post } = await recorder({ secrets: current.secret });
  const data = '{"type":"orders/create","test":true,"total":1.10}';
  for (const test of [false, true])
    expect(await post(fromSender({ format: "svix", keys: { current }, data, test }))).toBe(204);
  expect(seen).toMatchObject([false, true].map((test) => ({ id: "e1", type: "orders/create", rawData: data, test })));
});

test("types with a slash or a colon reach their handlers", async () => {
  const receiver = testReceiver({ mode: "inline" });
  const seen = [];
  receiver.on(["orders/create", "user:created", "a/b.*"], ({ type }) => seen.push(type));
  const types = ["orders/create", "orders/delete", "user:created", "a/b.c:d"];
  await deliver(receiver, ...types.map((type) => envelope({ type })));
  expect(seen).toEqual(["orders/create", "user:created", "a/b.c:d"]);
});

test("a body without a type, which no handler takes, is kept as a dead letter or refused", async () => {
  const { body, headers } = fromSender({ format: "svix" });
  const [kept, refusing] = [{ inbox: await newInbox() }, { mode: "inline" }].map((options) =>
    testReceiver(options).on("a.b", () => {}),
  );
  expect((await kept.receive(body, headers)).status).toBe(204);
  await kept.drain();
  expect(await deadLetters(kept)).toMatchObject([
    { id: "e1", rawBody: DATA, error: expect.stringContaining("describe") },
  ]);
  expect([(await refusing.receive(body, headers)).status, refusing.logs]).toEqual([
    500,
    [expect.stringContaining("describe")],
  ]);
});

test("takes other senders' bodies, signed by the standardwebhooks package", async () => {
  const { seen, post } = await recorder();
  const bodies = ['{"type":"user.created","timestamp":"2026-10-05T10:00:00Z","data":{"a":1}}', '{"event":"x"}', "null"];
  for (const [id, body] of bodies.entries()) {
    const now = new Date();
    const signature = new Webhook(SECRET).sign(`msg_${id}`, now, body);
    const headers = { "svix-id": `msg_${id}`, "svix-timestamp": Math.floor(now / 1000), "svix-signature": signature };
    expect(await post({ body, headers })).toBe(204);
  }
  expect(seen).toMatchObject([
    { id: "msg_0", type: "user.created", created_at: "2026-10-05T10:00:00Z", data: { a: 1 } },
    { id: "msg_1", type: "untyped", data: { event: "x" } },
    { id: "msg_2", data: null },
  ]);
});

test("takes Ed25519 deliveries with the public key alone", async () => {
  const current = generateSigningKey("ed25519");
  const { post } = await recorder({ secrets: publicKeyOf(current), webhookId: "wh_1" });
  expect(await post(fromSender({ keys: { current } }))).toBe(204);
  expect(await post(fromSender())).toMatchObject({ status: 400 });
});

test("an old secret works through each rotation's overlap, and no longer", async () => {
  const third = generateSigningKey("hmac").secret;
  const rotation = (from: string, to: string, left: number) =>
    fromSender({ keys: { current: { secret: to }, previous: [{ secret: from, expiresAt: Date.now() + left }] } });
  const first = await recorder();
  expect(await first.post(rotation(SECRET, OTHER_SECRET, 60_000))).toBe(204);
  expect(await first.post(rotation(SECRET, OTHER_SECRET, -1))).toMatchObject({ code: "no_matching_signature" });
  const second = await recorder({ secrets: OTHER_SECRET });
  expect(await second.post(rotation(OTHER_SECRET, third, 60_000))).toBe(204);
  expect(await second.post(rotation(OTHER_SECRET, third, -1))).toMatchObject({ code: "no_matching_signature" });
});

test("an attempt six minutes later is a duplicate; the first request, replayed then, is refused", async () => {
  const { seen, post } = await recorder();
  const first = fromSender();
  await post(first);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 360_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await post(fromSender())).toBe(204);
  expect(await post(first)).toMatchObject({ status: 400, code: "timestamp_too_old" });
  expect(seen).toHaveLength(1);
});

test.each(["legacy", "compact"])("the %s format's unsigned id and type headers are not trusted", async (format) => {
  const { seen, post } = await recorder();
  const body = JSON.stringify(envelope({ id: "real" }));
  for (const id of ["forged-1", "forged-2"]) {
    const ids = { "webhook-id": id, "X-KB-Event-Id": id, "X-CHAMPREP-Delivery-Id": id };
    const types = { "X-KB-Event": "card.deleted", "X-CHAMPREP-Event": "card.deleted", "X-KB-Test": "true" };
    expect(await post({ body, headers: { ...(await sign(body, SECRET, { format })), ...ids, ...types } })).toBe(204);
  }
  expect(seen).toMatchObject([{ id: "real", type: "card.updated", test: false }]);
  const headers = { ...(await sign("{}", SECRET, { format })), "X-KB-Event-Id": "unsigned" };
  expect(await post({ body: "{}", headers })).toMatchObject({ status: 400, code: "invalid_body" });
});

test("a pretty-printed body with CRLF, a BOM and data first is the same event", async () => {
  const { seen, post } = await recorder();
  await post(await signed('\ufeff{\r\n "data": {\r\n  "n": 1.10\r\n },\r\n "type": "a.b"\r\n}\r\n', "e1"));
  expect(seen).toMatchObject([{ type: "a.b", data: { n: 1.1 }, rawData: '{\r\n  "n": 1.10\r\n }' }]);
});

test.each([
  [Buffer.from('{"t":"\xff"}', "latin1"), "not UTF-8"],
  ["type=a.b", "not JSON"],
  ['{"type":"a.b","data":1,"data":2}', "two `data`"],
])("a signed body %s gets a 400 that names the cause", async (body, cause) => {
  const { post } = await recorder();
  expect(await post(await signed(body, "e1"))).toMatchObject({ status: 400, detail: expect.stringContaining(cause) });
});

test.each([
  [{ secrets: "whsec_" }, "has 6 characters"],
  [{ secrets: "whsec_ab!" }, "Copy it again"],
  [{ secrets: `${SECRET} # production` }, "other text before or after"],
  [{ secrets: `INTURN_WEBHOOK_SECRET=${SECRET}` }, "other text before or after"],
  [{ secrets: `${SECRET}\\n` }, "other text before or after"],
  [{ secrets: '""' }, "has 0 characters"],
  [{ secrets: undefined }, "is not set"],
  [{ secrets: [] }, "is empty"],
  [{ inbox: undefined }, "`inbox` must be"],
  [{ inbox: ":memory:" }, "`inbox` must be"],
  [{ inbox: "mysql://localhost/app" }, "`inbox` must be"],
  [{ mode: "serverless" }, "`mode`"],
  [{ concurrency: 0 }, "`concurrency`"],
  [{ feed: { url: "localhost:7117", key: "k" } }, "http or https"],
  [{ feed: { url: "http://127.0.0.1", key: undefined } }, "API key is not set"],
  [{ feed: { url: "http://127.0.0.1", key: "k", since: "2026-10-20T08:00" } }, "with its zone"],
])("refuses to start with %j", (options, reason) => {
  expect(() => createReceiver({ secrets: SECRET, ...options })).toThrow(reason);
});

test("refuses set-ups in which events would pass unhandled", async () => {
  const receiver = testReceiver({ inbox: await newInbox(), secrets: `${SECRET}\n` });
  expect(await deliver(receiver, envelope())).toBe(500);
  await expect(receiver.start()).rejects.toThrow("no handlers");
  expect(() => receiver.on("card*", () => {})).toThrow("a pattern reads");
  expect(await deliver(receiver.on("a", vi.fn()), envelope())).toBe(204);
  expect(() => receiver.on("b", () => {})).toThrow("before the receiver starts");
});

test("inline without an inbox, it answers by the handler's result and keeps the reason to itself", async () => {
  const receiver = testReceiver({ mode: "inline" });
  expect(() => receiver.onLatest("*", () => {})).toThrow("needs an inbox");
  receiver.on("*", ({ data }, { inTransaction }) => data.write && inTransaction(() => {}));
  expect(await deliver(receiver, envelope())).toBe(204);
  const { body, headers } = await signed(envelope({ data: { write: true } }));
  const answer = await receiver.receive(body, headers);
  expect(answer).toMatchObject({ status: 500, body: expect.not.stringContaining("inTransaction") });
  expect(receiver.logs[0]).toContain("inTransaction needs an inbox");
});

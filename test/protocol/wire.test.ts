import { createHmac } from "node:crypto";
import { verify as verifyGitHub } from "@octokit/webhooks-methods";
import { Webhook, WebhookAsymmetric, WebhookAsymmetricSigner } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import { describe, expect, test } from "vitest";
import { generateSigningKey, publicKeyOf, secretProblem } from "#dist/protocol/secrets";
import { createRequestBuilder, feedEventText, wireSettingsProblem } from "#dist/protocol/wire";

const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const PLAIN_SECRET = "an old sender's sécret";
const ID = "evt_0123456789abcdef0123456789abcdef";
const DATA = String.raw`{"z":9007199254740993,"b":1.10,"c":1e400,"2":0,"s":"a\u0000b\ud800 ąž 😀 $& {id}"}`;
const DEFAULTS = {
  format: "standard",
  payload: "full",
  header_prefix: null,
  legacy_signature: null,
  header_names: null,
};
const GITHUB = { header: "X-Hub-Signature-256", signed: "{body}", value: "sha256={digest}", encoding: "hex" };
const EVENT = {
  id: ID,
  type: "card.verified",
  createdAt: 1_791_194_400_000_042,
  orgId: 1,
  apiVersion: "1.60.0",
  objectType: "card",
  objectId: 'c"1',
  data: DATA,
};
const HEAD = `{"id":"${ID}","type":"card.verified","created_at":"2026-10-05T10:00:00.000042Z","org_id":1,"api_version":"1.60.0"`;
const OBJECT = String.raw`"object":{"type":"card","id":"c\"1"}`;

function build({
  settings = {},
  keys = { current: { secret: SECRET } },
  headers = {},
  event = {},
  attempt = {},
}: any = {}) {
  const options = { webhookId: "wh_1", settings: { ...DEFAULTS, ...settings }, keys, headers, userAgent: "Inturn" };
  const request = createRequestBuilder(options)(
    { ...EVENT, ...event },
    { deliveryId: 7, sequence: 1042, number: 2, test: false, now: Date.now(), ...attempt },
  );
  const pairs = request.headers.flatMap((name, at) => (at % 2 ? [] : [[name.toLowerCase(), request.headers[at + 1]]]));
  const named = Object.fromEntries(pairs);
  expect(Object.keys(named), "no header is sent twice").toHaveLength(pairs.length);
  return { headers: named, body: request.body.toString() };
}

const rotating = (current, previous, expiresAt = Date.now() + 60_000) => ({
  current,
  previous: [{ ...previous, expiresAt }],
});

test.each([
  {
    secret: SECRET,
    id: "msg_p5jXN8AQM9LWM0D4loKWxJek",
    timestamp: 1614265330,
    data: '{"test": 2432232314}',
    base64: "g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    hex: "2e37df5d4a028c51a7f3133d64ae1e300d2c2c900f1b1d49d4369ad2530f8964",
  },
  {
    secret: SECRET,
    id: ID,
    timestamp: 1791194400,
    data: `{"id":"${ID}","type":"card.verified","created_at":"2026-10-05T10:00:00Z","org_id":1,"api_version":"1.60.0","sequence":1042,"object":{"type":"card","id":"c1"},"payload":"full","data":{"card":{"id":"c1"}},"test":false}`,
    base64: "5b5GdM2qYTMQEjv8v4sk00WHMrNdvOTmcDUssq/y0To=",
    hex: "9396fc9b802911558c7f2451d1a4edf9296a45f9948765b2ba8cd1cf1dcfc627",
  },
  {
    secret: "whsec_-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_s",
    id: ID,
    timestamp: 1791194400,
    data: `{"id":"${ID}","type":"contact.created","timestamp":"2026-10-05T10:00:00Z","data":{"t":"ąž مرحبا 😀"}}`,
    base64: "DTxDmJFxIEU3pL76t3gDtdpcLy93X00NXx1JNk5qYL4=",
    hex: "a07bc51765e67410985183b7aa38a6bcda6269cc3f6266fc9c3167633f45812e",
  },
])("signing gives the known answer $base64", ({ secret, id, timestamp, data, base64, hex }) => {
  const { headers } = build({
    settings: { format: "raw" },
    keys: { current: { secret } },
    event: { id, data },
    attempt: { now: timestamp * 1000 + 999 },
  });
  expect(headers["webhook-signature"]).toBe(`v1,${base64}`);
  expect(headers["x-kb-signature"]).toBe(`t=${timestamp},v1=${hex}`);
});

describe("formats", () => {
  const attempt = { now: 1_791_194_460_000 };
  const common = {
    "content-type": "application/json",
    "user-agent": "Inturn",
    "webhook-id": ID,
    "webhook-timestamp": "1791194460",
    "webhook-signature": expect.stringMatching(/^v1,\S{44}$/),
  };
  const hexOf = (body) => createHmac("sha256", SECRET).update(`1791194460.${body}`).digest("hex");

  test("standard", () => {
    const { headers, body } = build({ attempt });
    expect(body).toBe(`${HEAD},"sequence":1042,${OBJECT},"payload":"full","data":${DATA},"test":false}`);
    expect(headers).toEqual({
      ...common,
      "x-kb-signature": `t=1791194460,v1=${hexOf(body)}`,
      "x-kb-event-id": ID,
      "x-kb-event": "card.verified",
      "x-kb-delivery": "7",
      "x-kb-attempt": "2",
      "x-kb-sequence": "1042",
    });
  });

  test("compact", () => {
    const { headers, body } = build({ settings: { format: "compact" }, attempt });
    expect(body).toBe(`{"id":"${ID}","type":"card.verified","timestamp":"2026-10-05T10:00:00.000042Z","data":${DATA}}`);
    expect(headers).toEqual({
      ...common,
      "x-champrep-signature": `sha256=${hexOf(body)}`,
      "x-champrep-timestamp": "1791194460",
      "x-champrep-delivery-id": ID,
      "x-champrep-event": "card.verified",
    });
  });

  test("the feed", () => {
    expect(feedEventText(EVENT)).toBe(`${HEAD},${OBJECT},"data":${DATA}}`);
    expect(JSON.parse(feedEventText({ ...EVENT, objectType: null, objectId: null })).object).toBeNull();
  });

  test("a thin payload carries no data in any format", () => {
    const thin = (format) => build({ settings: { format, payload: "thin" } }).body;
    expect(thin("standard")).toBe(`${HEAD},"sequence":1042,${OBJECT},"payload":"thin","test":false}`);
    expect(JSON.parse(thin("compact")).data).toEqual({});
    expect(thin("raw")).toBe("{}");
  });

  test("a test send is marked in every format", () => {
    const sent = (format) => build({ settings: { format }, attempt: { test: true } });
    expect(JSON.parse(sent("standard").body)).toMatchObject({ type: "card.verified", test: true });
    expect(JSON.parse(sent("compact").body)).toMatchObject({ type: "webhook.test", test: true });
    expect(sent("compact").headers["x-champrep-event"]).toBe("webhook.test");
    expect(sent("raw")).toMatchObject({ body: DATA, headers: { "x-kb-test": "true" } });
    expect(build({ settings: { format: "raw" } }).headers).not.toHaveProperty("x-kb-test");
  });

  test("a later attempt has the same id and body, and is signed afresh", () => {
    const [first, later] = [0, 360_000].map((wait) => build({ attempt: { now: attempt.now + wait } }));
    expect(later).toMatchObject({ body: first.body, headers: { "webhook-id": ID, "webhook-timestamp": "1791194820" } });
    expect(later.headers["webhook-signature"]).not.toBe(first.headers["webhook-signature"]);
  });

  test("header_names replace the preset's names one by one", () => {
    const { headers } = build({
      settings: { header_prefix: "Acme", header_names: { id: "Id", timestamp: "At" } },
      attempt,
    });
    expect(headers).toMatchObject({ id: ID, at: "1791194460", "acme-event": "card.verified" });
    expect(headers).not.toHaveProperty("acme-event-id");
  });

  test("a webhook's own headers never override Inturn's", () => {
    const own = {
      "X-Token": "t",
      "Webhook-ID": "x",
      "x-kb-event": "x",
      Host: "x",
      Authorization: "a",
      authorization: "b",
    };
    const { headers } = build({ headers: own, attempt });
    expect(headers).toEqual({ ...build({ attempt }).headers, "x-token": "t", authorization: "b" });
  });
});

describe("other verifiers", () => {
  test.each(["standard", "compact", "raw"])("standardwebhooks takes %s with either secret of a rotation", (format) => {
    const [fresh, old] = [generateSigningKey("hmac"), generateSigningKey("hmac")];
    const { headers, body } = build({ settings: { format }, keys: rotating(fresh, old) });
    for (const { secret } of [fresh, old]) expect(new Webhook(secret).verify(body, headers)).toEqual(JSON.parse(body));
    expect(() => new Webhook(SECRET).verify(body, headers)).toThrow("No matching signature");
  });

  test("standardwebhooks takes Ed25519 with either key of a rotation, for that webhook only", () => {
    const [fresh, old] = [generateSigningKey("ed25519"), generateSigningKey("ed25519")];
    const { headers, body } = build({ keys: rotating(fresh, old) });
    expect(headers["webhook-signature"]).toMatch(/^v2a,\S+ v2a,\S+$/);
    for (const key of [fresh, old]) {
      expect(publicKeyOf(key)).toBe(new WebhookAsymmetricSigner(key.privateKey).publicKey());
      expect(new WebhookAsymmetric("wh_1", [publicKeyOf(key)]).verify(body, headers)).toHaveProperty("id", ID);
      expect(() => new WebhookAsymmetric("wh_2", [publicKeyOf(key)]).verify(body, headers)).toThrow("No matching");
    }
  });

  test.each([
    { header_prefix: "Stripe" },
    {
      legacy_signature: {
        ...GITHUB,
        header: "Stripe-Signature",
        signed: "{timestamp}.{body}",
        value: "t={timestamp},v1={digest}",
      },
    },
  ])("stripe takes either secret of a rotation with %j", (settings) => {
    const { headers, body } = build({ settings, keys: rotating({ secret: SECRET }, { secret: PLAIN_SECRET }) });
    const verify = (secret) => Stripe.webhooks.constructEvent(body, headers["stripe-signature"], secret);
    expect([verify(SECRET).id, verify(PLAIN_SECRET).id]).toEqual([ID, ID]);
    expect(() => verify("another secret")).toThrow("No signatures found");
  });

  const SVIX_SCHEME = {
    header: "svix-signature",
    signed: "{id}.{timestamp}.{body}",
    value: "v1,{digest}",
    encoding: "base64",
    key: "decoded",
  };
  test.each([
    { format: "svix" },
    { format: "svix", header_prefix: "Acme", legacy_signature: false },
    { format: "raw", legacy_signature: SVIX_SCHEME, header_names: { id: "svix-id", timestamp: "svix-timestamp" } },
  ])("svix verifies its three headers alone, under any of its secrets, with %j", (settings) => {
    const [a, b, c, d] = [18, 24, 32, 75].map(
      (bytes) => `whsec_${Buffer.alloc(bytes, 0xe0 + bytes).toString("base64")}`,
    );
    const secrets = [a, b, c!.slice("whsec_".length), d] as string[];
    const [current, ...previous] = secrets.map((secret) => ({ secret, expiresAt: Date.now() + 60_000 }));
    expect(wireSettingsProblem({ ...DEFAULTS, ...settings }, {}, current)).toBeUndefined();
    const { headers, body } = build({ settings, keys: { current, previous } });
    const three = Object.fromEntries(
      ["id", "timestamp", "signature"].map((name) => [`svix-${name}`, headers[`svix-${name}`]]),
    );
    expect(body).toBe(DATA);
    for (const secret of secrets) expect(new SvixWebhook(secret).verify(body, three)).toEqual(JSON.parse(DATA));
    expect(() => new SvixWebhook(SECRET).verify(body, three)).toThrow("No matching signature");
  });

  test("octokit takes a raw body, under the newest secret only", async () => {
    const keys = rotating({ secret: PLAIN_SECRET }, { secret: SECRET });
    const { headers, body } = build({ settings: { format: "raw", legacy_signature: GITHUB }, keys });
    expect(await verifyGitHub(PLAIN_SECRET, body, headers["x-hub-signature-256"])).toBe(true);
    expect(await verifyGitHub(SECRET, body, headers["x-hub-signature-256"])).toBe(false);
    expect(headers).not.toHaveProperty("x-kb-signature");
  });
});

describe("signatures", () => {
  test("the newest secret signs first, and the previous one stops at its expiry", () => {
    const [fresh, old] = [generateSigningKey("hmac"), generateSigningKey("hmac")];
    const at = (now, keys) => build({ keys, attempt: { now } }).headers;
    const [alone, oldAlone] = [at(5000, { current: fresh }), at(5000, { current: old })];
    expect(at(5000, rotating(fresh, old, 5001))).toMatchObject({
      "webhook-signature": `${alone["webhook-signature"]} ${oldAlone["webhook-signature"]}`,
      "x-kb-signature": alone["x-kb-signature"] + oldAlone["x-kb-signature"].replace("t=5", ""),
    });
    expect(at(5001, rotating(fresh, old, 5001))).toEqual(alone);
  });

  test("a template may put text on both sides of the body and the digest", () => {
    const legacy_signature = {
      header: "Sig",
      signed: "{id}:{body}:{timestamp}",
      value: "{digest};{id}",
      encoding: "base64",
    };
    const { headers, body } = build({ settings: { legacy_signature }, attempt: { now: 5000 } });
    expect(headers.sig).toBe(`${createHmac("sha256", SECRET).update(`${ID}:${body}:5`).digest("base64")};${ID}`);
  });

  // Test case 2 of RFC 2202 and of RFC 4231.
  test.each([
    ["sha1", "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79"],
    [
      "sha512",
      "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea2505549758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737",
    ],
  ])("%s gives the known answer, keyed with the string or its decoded bytes", (algorithm, digest) => {
    for (const [key, secret] of [
      ["string", "Jefe"],
      ["decoded", "SmVmZQ=="],
      ["decoded", "whsec_SmVmZQ"],
    ]) {
      const settings = {
        format: "raw",
        legacy_signature: { ...GITHUB, header: "Sig", value: "{digest}", algorithm, key },
      };
      const event = { data: "what do ya want for nothing?" };
      expect(build({ settings, event, keys: { current: { secret } } }).headers.sig).toBe(digest);
    }
  });

  test("a plain secret signs only the legacy header, and false drops that header", () => {
    const signed = (options) => Object.keys(build(options).headers).filter((name) => name.endsWith("signature"));
    expect(signed({ keys: { current: { secret: PLAIN_SECRET } } })).toEqual(["x-kb-signature"]);
    expect(signed({ settings: { legacy_signature: false } })).toEqual(["webhook-signature"]);
  });

  test("secrets are generated in the standard shape, and imported without the space around them", () => {
    expect(generateSigningKey("hmac")).toEqual({ secret: expect.stringMatching(/^whsec_[A-Za-z0-9+/]{32}$/) });
    expect(generateSigningKey("hmac", ` ${SECRET}\r\n`)).toEqual({ secret: SECRET });
    expect(publicKeyOf({ secret: SECRET })).toBeNull();
    for (const good of [`${SECRET}\n`, PLAIN_SECRET, "x".repeat(16)]) expect(secretProblem(good)).toBeUndefined();
    for (const bad of [
      "whsec_ab!",
      `${"x".repeat(15)} `,
      "x".repeat(1025),
      `${SECRET}\0x`,
      `whsk_${"A".repeat(43)}=`,
    ]) {
      expect(secretProblem(bad)).toMatch(/^secret /);
    }
  });
});

describe("settings", () => {
  const check = (settings, headers = {}, key?) => wireSettingsProblem({ ...DEFAULTS, ...settings }, headers, key);
  const legacy = (change) => ({ legacy_signature: { ...GITHUB, ...change } });

  test("sound ones pass", () => {
    expect(check({}, { Authorization: "Bearer x" })).toBeUndefined();
    expect(check({ ...legacy({ header: "X-KB-Signature" }), header_names: { type: "X-KB-Event" } })).toBeUndefined();
    expect(check({ legacy_signature: false }, {}, { secret: SECRET })).toBeUndefined();
    expect(check({ legacy_signature: false }, {}, generateSigningKey("ed25519", PLAIN_SECRET))).toBeUndefined();
  });

  test.each([
    ["header_prefix", { header_prefix: "X KB" }],
    ["header_prefix", { header_prefix: "" }],
    ["header_prefix", { header_prefix: "X-KB-" }],
    ["header_prefix", { header_prefix: "Webhook" }],
    ["legacy_signature.header", legacy({ header: "Webhook-Signature" })],
    ["legacy_signature.header", legacy({ header: "x-kb-event" })],
    ["legacy_signature.signed", legacy({ signed: "{timestamp}" })],
    ["legacy_signature.signed", legacy({ signed: "{body}{digest}" })],
    ["legacy_signature.signed", legacy({ signed: "{time}.{body}" })],
    ["legacy_signature.value", legacy({ value: "sha256=" })],
    ["legacy_signature.value", legacy({ value: "{digest}{body}" })],
    ["legacy_signature.value", legacy({ value: "{digest}\r\nA: b" })],
    ["header_names.id", { header_names: { id: "Same", type: "same" } }],
    ["header_names.type", { header_names: { type: "Content-Length" } }],
    ["header_prefix", { header_prefix: "Svix" }],
    [
      "legacy_signature",
      legacy({ header: "svix-signature", signed: "{id}.{timestamp}.{body}", value: "v1,{digest}", encoding: "base64" }),
    ],
    ["legacy_signature.key", legacy({ key: "decoded" }), {}, { secret: PLAIN_SECRET }],
    ["format", { format: "svix" }, {}, { secret: PLAIN_SECRET }],
    ["headers", { format: "svix" }, { "Svix-Id": "1" }],
    ["headers", {}, { "Transfer-Encoding": "chunked" }],
    ["headers", {}, { "X-KB-Signature": "x" }],
    ["headers", {}, { a: "1", A: "2" }],
    ["headers", {}, { "a:b": "1" }],
    ["headers", {}, { a: "x".repeat(8192) }],
    ["headers.a", {}, { a: "private\nline" }],
    ["legacy_signature", { legacy_signature: false }, {}, { secret: PLAIN_SECRET }],
  ])("%s is named for %j (%#)", (field, settings, headers = {}, key = undefined) => {
    expect(check(settings, headers, key)).toEqual({ field, detail: expect.stringContaining(field) });
    expect(check(settings, headers, key).detail).not.toContain("private");
  });
});

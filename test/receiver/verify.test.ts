import { execFileSync } from "node:child_process";
import { createHmac, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Webhook, WebhookAsymmetricSigner } from "standardwebhooks";
import Stripe from "stripe";
import { describe, expect, test } from "vitest";
import * as web from "#dist/receiver/verify/index";
import * as node from "#dist/receiver/verify/node";
import { OTHER_SECRET, SECRET } from "./support.js";

const VECTORS = [
  {
    secret: SECRET,
    id: "msg_p5jXN8AQM9LWM0D4loKWxJek",
    timestamp: 1614265330,
    body: '{"test": 2432232314}',
    base64: "g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    hex: "2e37df5d4a028c51a7f3133d64ae1e300d2c2c900f1b1d49d4369ad2530f8964",
  },
  {
    secret: "whsec_-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_s",
    id: "evt_0123456789abcdef0123456789abcdef",
    timestamp: 1791194400,
    body: '{"id":"evt_0123456789abcdef0123456789abcdef","type":"contact.created","timestamp":"2026-10-05T10:00:00Z","data":{"t":"ąž مرحبا 😀"}}',
    base64: "DTxDmJFxIEU3pL76t3gDtdpcLy93X00NXx1JNk5qYL4=",
    hex: "a07bc51765e67410985183b7aa38a6bcda6269cc3f6266fc9c3167633f45812e",
  },
];
const FORMATS = ["standard", "legacy", "compact"];
const BODY = '{"id":"evt_1","type":"card.verified"}';
const NOW = 1791194400;
const at = (seconds: number) => ({ now: new Date(seconds * 1000) });

describe.each([
  ["Node", node],
  ["Web Crypto", web],
])("on %s", (_, { verify, verifyStandard, verifyLegacy, verifyCompact, verifyRequest, sign }) => {
  const outcome = async (...args) => {
    try {
      return (await verify(...args)).format;
    } catch (error) {
      return error.code;
    }
  };

  test.each(VECTORS)("known answers for $id", async ({ secret, id, timestamp, body, base64, hex }) => {
    const known = {
      standard: { "webhook-id": id, "webhook-timestamp": `${timestamp}`, "webhook-signature": `v1,${base64}` },
      legacy: { "X-KB-Signature": `t=${timestamp},v1=${hex}` },
      compact: { "X-CHAMPREP-Signature": `sha256=${hex}`, "X-CHAMPREP-Timestamp": `${timestamp}` },
    };
    const own = { standard: verifyStandard, legacy: verifyLegacy, compact: verifyCompact };
    for (const format of FORMATS) {
      expect(await sign(body, secret, { format, id, timestamp })).toEqual(known[format]);
      const verified = await own[format](Buffer.from(body), known[format], secret, at(timestamp));
      expect(verified).toMatchObject({ format, timestamp, id: format === "standard" ? id : undefined });
      expect(verified.json()).toEqual(JSON.parse(body));
      expect(await outcome(body, known[format], secret, at(timestamp))).toBe(format);
      expect(await outcome(`${body}\n`, known[format], secret, at(timestamp))).toBe("no_matching_signature");
      expect(await outcome(body, known[format], OTHER_SECRET, at(timestamp))).toBe("no_matching_signature");
      expect(await outcome(body, known[format], [OTHER_SECRET, secret], at(timestamp))).toBe(format);
    }
  });

  test("agrees with the standardwebhooks and stripe packages", async () => {
    const signature = new Webhook(SECRET).sign("msg_1", new Date(NOW * 1000), BODY);
    const svix = { "Svix-Id": "msg_1", "SVIX-TIMESTAMP": NOW, "svix-signature": [signature] };
    expect(await outcome(BODY, svix, SECRET, at(NOW))).toBe("standard");
    expect(await outcome(BODY, new Headers(svix), SECRET.slice("whsec_".length), at(NOW))).toBe("standard");
    expect(new Webhook(SECRET).verify(BODY, await sign(BODY, SECRET))).toEqual(JSON.parse(BODY));
    const stripe = { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload: BODY, secret: SECRET }) };
    expect(await outcome(BODY, stripe, SECRET, { prefix: "Stripe" })).toBe("legacy");
    expect(await outcome(BODY, stripe, SECRET)).toBe("missing_header");
  });

  test.each([0, 1, 2])("finds the valid signature at place %i", async (place) => {
    const secrets = [OTHER_SECRET, `${OTHER_SECRET}AAAA`].toSpliced(place, 0, SECRET);
    for (const format of ["standard", "legacy"]) {
      expect(await outcome(BODY, await sign(BODY, secrets, { format }), SECRET)).toBe(format);
    }
  });

  test("skips malformed entries, and fails with a typed error if none is left", async () => {
    const headers = await sign(BODY, SECRET);
    const good = headers["webhook-signature"];
    for (const bad of [
      "nonsense",
      "v1,",
      good.slice(0, -4),
      good.replace("v1", "v9"),
      "v2a,!",
      `v1,${"é".repeat(44)}`,
    ]) {
      expect(await outcome(BODY, { ...headers, "webhook-signature": bad }, SECRET)).toBe("no_matching_signature");
      expect(await outcome(BODY, { ...headers, "webhook-signature": `${bad} ${good}` }, SECRET)).toBe("standard");
    }
    expect(await outcome(BODY, { ...headers, "webhook-signature": [good, "v1,x"] }, SECRET)).toBe("standard");
    const [time, digest] = (await sign(BODY, SECRET, { format: "legacy" }))["X-KB-Signature"].split(",");
    for (const bad of ["nonsense", "v1=", digest.slice(0, -2), digest.replace("v1", "v0")]) {
      expect(await outcome(BODY, { "x-kb-signature": `${time},${bad}` }, SECRET)).toBe("no_matching_signature");
      expect(await outcome(BODY, { "x-kb-signature": `${time},${bad}, ${digest}` }, SECRET)).toBe("legacy");
    }
  });

  test.each([
    ["abc", "invalid_timestamp"],
    [`${NOW}.5`, "invalid_timestamp"],
    [NOW * 1000, "timestamp_in_milliseconds"],
    [NOW - 301, "timestamp_too_old"],
    [NOW + 301, "timestamp_too_new"],
    [NOW - 300, undefined],
    [NOW + 300, undefined],
  ])("a timestamp of %s gives %s in every format", async (timestamp, code) => {
    for (const format of FORMATS) {
      expect(await outcome(BODY, await sign(BODY, SECRET, { format, timestamp }), SECRET, at(NOW))).toBe(
        code ?? format,
      );
    }
  });

  test("tells faults of the program from faults of the request", async () => {
    const headers = await sign(BODY, SECRET);
    expect(await outcome(JSON.parse(BODY), headers, SECRET)).toBe("body_already_parsed");
    expect(await outcome(BODY, headers, SECRET, { toleranceSeconds: Number.NaN })).toBe("invalid_option");
    expect(await outcome(BODY, headers, SECRET, { now: new Date("never") })).toBe("invalid_option");
    for (const secret of ["whsec_", "whsec_ab!", "undefined", undefined, [], [SECRET, undefined], "whpk_AAAA"]) {
      expect(await outcome(BODY, headers, secret)).toBe("invalid_secret");
    }
    expect(await outcome(BODY, headers, ` ${SECRET}\r\n`)).toBe("standard");
  });

  test("a bad standard signature is not rescued by a good hex one, unless only the hex one can be checked", async () => {
    const plain = "an imported secret, 0123";
    const hex = await sign(BODY, [SECRET, plain], { format: "legacy" });
    const headers = { ...(await sign(BODY, SECRET)), ...hex };
    expect(await outcome(BODY, { ...headers, "webhook-id": "evt_2" }, SECRET)).toBe("no_matching_signature");
    expect(await outcome(BODY, headers, plain)).toBe("legacy");
  });

  test("verifies Ed25519 as the standardwebhooks package signs it", async () => {
    const [current, previous, stranger] = [1, 2, 3].map(
      () => new WebhookAsymmetricSigner(`whsk_${randomBytes(32).toString("base64")}`),
    );
    const signature = [current, previous].map((key) => key.sign("wh_1", "evt_1", new Date(NOW * 1000), BODY)).join(" ");
    const headers = { "webhook-id": "evt_1", "webhook-timestamp": `${NOW}`, "webhook-signature": signature };
    const options = { ...at(NOW), webhookId: "wh_1" };
    expect(await outcome(BODY, headers, current.publicKey(), options)).toBe("standard");
    expect(await outcome(BODY, headers, [SECRET, stranger.publicKey(), previous.publicKey()], options)).toBe(
      "standard",
    );
    expect(await outcome(BODY, headers, stranger.publicKey(), options)).toBe("no_matching_signature");
    expect(await outcome(`${BODY} `, headers, current.publicKey(), options)).toBe("no_matching_signature");
    const elsewhere = { ...options, webhookId: "wh_2" };
    expect(await outcome(BODY, headers, current.publicKey(), elsewhere)).toBe("no_matching_signature");
    expect(await outcome(BODY, headers, current.publicKey(), at(NOW))).toBe("invalid_secret");

    const hex = await sign(BODY, SECRET, { format: "legacy", timestamp: NOW });
    expect(await outcome(BODY, { ...headers, ...hex }, SECRET, at(NOW))).toBe("legacy");
    const keyedWithPublicKey = createHmac("sha256", current.publicKey()).update(`${NOW}.${BODY}`).digest("hex");
    const forged = { "x-kb-signature": `t=${NOW},v1=${keyedWithPublicKey}` };
    expect(await outcome(BODY, forged, current.publicKey(), options)).toBe("no_matching_signature");
  });

  test("verifies v1a, by the known answer in the Standard Webhooks specification", async () => {
    const publicKey = "whpk_1SiA4o9hyqTCpIqC5V9HUakiiaeACeqfZTInDBbOir4=";
    const signature = "v1a,hnO3f9T8Ytu9HwrXslvumlUpqtNVqkhqw/enGzPCXe5BdqzCInXqYXFymVJaA7AZdpXwVLPo3mNl8EM+m7TBAg==";
    const { id, timestamp, body } = VECTORS[0];
    const headers = { "svix-id": id, "svix-timestamp": timestamp, "svix-signature": `v1,x ${signature}` };
    expect(await outcome(body, headers, publicKey, at(timestamp))).toBe("standard");
    expect(await outcome(body, headers, publicKey, { ...at(timestamp), webhookId: "wh_1" })).toBe("standard");
    expect(await outcome(`${body} `, headers, publicKey, at(timestamp))).toBe("no_matching_signature");
    expect(await outcome(body, { ...headers, "svix-id": "x" }, publicKey, at(timestamp))).toBe("no_matching_signature");
    const alone = { ...headers, "svix-signature": signature };
    await expect(async () => verify(body, alone, SECRET, at(timestamp))).rejects.toThrow("with the public key");
  });

  test.each([
    `"${SECRET}"`,
    `'${SECRET}'\r\n`,
    `${OTHER_SECRET},${SECRET}`,
    `"${SECRET}, ${OTHER_SECRET}",`,
    `"${OTHER_SECRET}","${SECRET}"`,
    `["${OTHER_SECRET}", "${SECRET}"]`,
    `${OTHER_SECRET} ${SECRET}`,
    `${OTHER_SECRET};${SECRET}`,
    `an imported secret of old,${SECRET}`,
  ])("reads the secret in %j", async (text) => {
    for (const format of FORMATS) expect(await outcome(BODY, await sign(BODY, SECRET, { format }), text)).toBe(format);
  });

  test("an imported secret may hold quotes and commas, or stand among them", async () => {
    const [one, two] = ["an imported secret, 0123", "another-imported-secret"];
    const cases = [
      [one, one],
      [one, `"${one}"`],
      [`"${two}"`, `"${two}"`],
      [two, `some-older-secret-x, ${two}`],
    ];
    for (const [secret, text] of cases) {
      const digest = createHmac("sha256", secret).update(`${NOW}.${BODY}`).digest("hex");
      expect(await outcome(BODY, { "x-kb-signature": `t=${NOW},v1=${digest}` }, text, at(NOW))).toBe("legacy");
    }
  });

  test("verifyRequest uses up the body, so that a forgotten await leaves nothing to act on", async () => {
    const request = new Request("http://localhost/", { method: "POST", body: BODY, headers: await sign(BODY, SECRET) });
    const pending = verifyRequest(request, SECRET);
    await expect(request.json()).rejects.toThrow();
    expect((await pending).text()).toBe(BODY);
    await expect(verifyRequest(request, SECRET)).rejects.toMatchObject({ code: "body_already_parsed" });
  });
});

test("on Node a forgery throws even if await is forgotten", async () => {
  const headers = await node.sign(BODY, OTHER_SECRET);
  expect(() => node.verify(BODY, headers, SECRET)).toThrow(node.VerificationError);
});

test("both builds export the same names, and Node picks its own", () => {
  expect(Object.keys(node).sort()).toEqual(Object.keys(web).sort());
  const script = 'console.log(import.meta.resolve("inturn/verify"))';
  expect(String(execFileSync(process.execPath, ["--input-type=module", "-e", script]))).toMatch(/node\.js\n$/);
});

test("the Web Crypto build needs no package and nothing of Node", () => {
  const files = new Set([new URL("../../dist/receiver/verify/index.js", import.meta.url).href]);
  for (const file of files) {
    const source = readFileSync(new URL(file), "utf8");
    expect(source).not.toMatch(/\bBuffer\b|\bprocess\./);
    for (const [, path] of source.matchAll(/ from "([^"]+)";/g)) {
      expect(path).toMatch(/^\./);
      files.add(new URL(path, file).href);
    }
  }
  expect(files.size).toBeGreaterThan(5);
});

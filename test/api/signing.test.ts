import { createHmac } from "node:crypto";
import { verify as verifyAsGitHub } from "@octokit/webhooks-methods";
import { Webhook, WebhookAsymmetric } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import { describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, IDLE_URL, invalid, refusal, shareServer } from "./harness.js";

const DATA = '{"amount":1.10,"to":"ąž"}';
const hex = (secret: string, { headers, text }) =>
  createHmac("sha256", secret).update(`${headers["webhook-timestamp"]}.${text}`).digest("hex");
const standard = (secret: string, { headers, text }) =>
  new Webhook(secret).sign(headers["webhook-id"], new Date(headers["webhook-timestamp"] * 1000), text);

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock(Date.now());
  const server = shareServer(store, { clock });

  /** A webhook with these settings. `deliver` publishes, and checks what arrives against the OpenAPI document. */
  async function webhookWith(settings = {}) {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const webhook = await addWebhook(org, { url: sink.url, ...settings });
    async function arrival() {
      const request = await sink.next();
      server.checks.fits(
        request.body,
        "webhooks",
        webhook.format,
        "post",
        "requestBody",
        "content",
        "application/json",
      );
      for (const { name, required } of server.document.webhooks[webhook.format].post.parameters)
        if (required) expect(request.headers).toHaveProperty(name.toLowerCase());
      return request;
    }
    return {
      ...webhook,
      arrival,
      act: (action: string, body?: object) => org.request("POST", `/v1/webhooks/${webhook.id}/${action}`, body),
      async deliver() {
        const event = await org.post(
          "/v1/events",
          `{"type":"card.made","object":{"type":"card","id":7},"data":${DATA}}`,
        );
        return { event, ...(await arrival()) };
      },
    };
  }

  test.each(["full", "thin"])("standard, %s", async (payload) => {
    const { secret, deliver, org_id } = await webhookWith({ payload });
    const sent = await deliver();
    const { id, created_at } = sent.event;
    expect(sent.text).toBe(
      `{"id":"${id}","type":"card.made","created_at":"${created_at}","org_id":${org_id},"api_version":"1","sequence":1,` +
        `"object":{"type":"card","id":"7"},"payload":"${payload}",${payload === "full" ? `"data":${DATA},` : ""}"test":false}`,
    );
    expect(sent.headers).toMatchObject({
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-signature": standard(secret, sent),
      "x-kb-signature": `t=${Math.floor(clock.now() / 1000)},v1=${hex(secret, sent)}`,
      "x-kb-event-id": id,
      "x-kb-event": "card.made",
      "x-kb-attempt": "1",
      "x-kb-sequence": "1",
    });
  });

  test.each(["full", "thin"])("compact, %s", async (payload) => {
    const { secret, deliver, act, arrival } = await webhookWith({ format: "compact", payload });
    const sent = await deliver();
    const { id, created_at } = sent.event;
    expect(sent.text).toBe(
      `{"id":"${id}","type":"card.made","timestamp":"${created_at}","data":${payload === "full" ? DATA : "{}"}}`,
    );
    expect(sent.headers).toMatchObject({
      "webhook-signature": standard(secret, sent),
      "x-champrep-signature": `sha256=${hex(secret, sent)}`,
      "x-champrep-timestamp": sent.headers["webhook-timestamp"],
      "x-champrep-delivery-id": id,
      "x-champrep-event": "card.made",
    });
    const rotated = (await act("rotate-secret")).body;
    await act("test", { type: "card.made" });
    const tested = await arrival();
    expect(tested.body).toMatchObject({ type: "webhook.test", test: true });
    expect(tested.headers["x-champrep-signature"]).toBe(`sha256=${hex(rotated.secret, tested)}`);
  });

  test("with settings alone, Stripe's verifier passes, with either secret of a rotation", async () => {
    const old = "whsec_an old secret!";
    const { deliver, act } = await webhookWith({ header_prefix: "Stripe", secret: `${old}\n` });
    expect((await deliver()).headers).not.toHaveProperty("webhook-signature");
    const { secret } = (await act("rotate-secret")).body;
    const { text, headers, event } = await deliver();
    const verify = (key: string) => Stripe.webhooks.constructEvent(text, headers["stripe-signature"], key, 3600);
    for (const key of [old, secret]) expect(verify(key).id).toBe(event.id);
    expect(() => verify("another secret")).toThrow();
  });

  test("with settings alone, GitHub's verifier passes", async () => {
    const { secret, deliver } = await webhookWith({
      format: "raw",
      secret: "It's a Secret to Everybody",
      legacy_signature: { header: "X-Hub-Signature-256", signed: "{body}", value: "sha256={digest}", encoding: "hex" },
      header_names: { id: "X-GitHub-Delivery", type: "X-GitHub-Event" },
    });
    const { text, headers, event } = await deliver();
    expect([text, headers["x-github-delivery"], headers["x-github-event"]]).toEqual([DATA, event.id, "card.made"]);
    expect(await verifyAsGitHub(secret, text, headers["x-hub-signature-256"])).toBe(true);
    expect(await verifyAsGitHub(secret, `${text} `, headers["x-hub-signature-256"])).toBe(false);
  });

  test("an imported secret may be URL-safe and unpadded, and the second signature can be dropped", async () => {
    const bytes = Buffer.alloc(32, 0xfb);
    const sent = await (
      await webhookWith({ secret: `whsec_${bytes.toString("base64url")}`, legacy_signature: false })
    ).deliver();
    expect(sent.headers["webhook-signature"]).toBe(standard(`whsec_${bytes.toString("base64")}`, sent));
    expect(sent.headers).not.toHaveProperty("x-kb-signature");
  });

  test("svix, with a secret of 18 bytes and through a rotation", async () => {
    const old = `whsec_${Buffer.alloc(18, 0xfb).toString("base64")}`;
    const { deliver, act, warnings } = await webhookWith({ format: "svix", secret: old });
    const rotated = (await act("rotate-secret")).body;
    expect([warnings, rotated.warnings]).toEqual([[], []]);
    const sent = await deliver();
    expect([sent.text, sent.headers["svix-id"]]).toEqual([DATA, sent.event.id]);
    const at = new Date(Number(sent.headers["svix-timestamp"]) * 1000);
    const signatures = [rotated.secret, old]
      .map((secret) => new SvixWebhook(secret).sign(sent.event.id, at, DATA))
      .join(" ");
    expect(sent.headers).toMatchObject({ "svix-signature": signatures, "webhook-signature": signatures });
  });

  test.each([
    ["X-CHAMPREP-Signature", { format: "compact" }],
    ["X-Sig", { legacy_signature: { header: "X-Sig", signed: "{body}", value: "{digest}", encoding: "hex" } }],
  ])("a rotation warns that %s changes at once", async (header, settings) => {
    const { act } = await webhookWith(settings);
    expect((await act("rotate-secret")).body.warnings).toEqual([expect.stringMatching(`^${header} .* at once`)]);
    expect((await act("rotate-secret", { overlap_hours: 0 })).body.warnings).toEqual([]);
  });

  test.each([
    [`whsec_${Buffer.alloc(24, 0xfb).toString("base64url")}`, "signs webhook-signature and X-KB-Signature.*write \\+"],
    [`whsec_${"A".repeat(43)}`, "pad with ="],
    [Buffer.alloc(24, 1).toString("base64"), "signs only X-KB-Signature"],
  ])("importing %s, which official verifiers cannot read, gets a warning", async (secret, advice) => {
    const { warnings } = await webhookWith({ secret });
    expect(warnings).toEqual([expect.stringMatching(advice)]);
    expect(warnings[0]).not.toContain(secret);
  });

  test("a type with / or : is sent as written, and patterns divide it only at dots", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    await server.api.put("/v1/event-types/orders%2Fcreate", {});
    await addWebhook(org, { url: sink.url, events: ["orders/create", "shop:user.*", "user"] });
    for (const type of ["user:created", "orders/create", "shop:user.made"])
      await org.post("/v1/events", { type, data: 1 });
    for (const type of ["orders/create", "shop:user.made"])
      expect(await sink.next()).toMatchObject({ body: { type }, headers: { "x-kb-event": type } });
    expect((await org.get("/v1/webhook-events?type=orders/create")).data).toHaveLength(1);
  });

  test("only an operator imports a short secret, and is warned", async () => {
    const { deliver, warnings, org, signature_headers } = await webhookWith({ secret: "0123456789" });
    expect(signature_headers).toEqual(["X-KB-Signature"]);
    expect(warnings[0]).toContain("fewer than 16 characters");
    const sent = await deliver();
    expect(sent.headers["x-kb-signature"]).toContain(hex("0123456789", sent));
    const { key } = await addKey(server.api.as({ org }), "admin", ["webhooks:manage"]);
    const input = { url: IDLE_URL, events: ["*"], secret: "0123456789" };
    expect(await server.api.as({ key }).request("POST", "/v1/webhooks", input)).toMatchObject(invalid("secret"));
  });

  test("Ed25519 passes the official verifier, with either key of a rotation", async () => {
    const { id, public_key, deliver, act } = await webhookWith({ signature_scheme: "ed25519" });
    const next = (await act("rotate-secret")).body.public_key;
    const verify = (key: string, { text, headers }) => new WebhookAsymmetric(id, [key]).verify(text, headers);
    clock.advanceTo(Date.now());
    const during = await deliver();
    for (const key of [public_key, next]) expect(verify(key, during)).toEqual(during.body);
    await act("revoke-previous-secret");
    const after = await deliver();
    expect(verify(next, after)).toEqual(after.body);
    expect(() => verify(public_key, after)).toThrow(/No matching/);
  });

  test("up to five secrets sign, newest first, each until its own overlap ends or is revoked", async () => {
    const { secret: first, deliver, act } = await webhookWith();
    const rotate = async (body?: object) => (await act("rotate-secret", body)).body.secret;
    async function expectSigners(...secrets: string[]) {
      const sent = await deliver();
      expect(sent.headers["webhook-signature"]).toBe(secrets.map((secret) => standard(secret, sent)).join(" "));
      expect(sent.headers["x-kb-signature"].split(",v1=").slice(1)).toEqual(secrets.map((secret) => hex(secret, sent)));
    }
    const { secret: second, previous_secret_expires_at } = (await act("rotate-secret")).body;
    expect(Date.parse(previous_secret_expires_at)).toBe(clock.now() + 24 * 3_600_000);
    await expectSigners(second, first);
    const third = await rotate({ overlap_hours: 0.5 });
    clock.advance(1_799_999);
    await expectSigners(third, second, first);
    clock.advance(1);
    await expectSigners(third, first);
    const more = [await rotate(), await rotate(), await rotate({ overlap_hours: 168 })].reverse();
    expect(await act("rotate-secret")).toMatchObject(refusal(409, "conflict", "at most 5 valid secrets"));
    await expectSigners(...more, third, first);
    const alone = await rotate({ overlap_hours: 0 });
    await expectSigners(alone);
    await rotate({ overlap_hours: 48 });
    const fourth = await rotate({ overlap_hours: 1 });
    expect(Date.parse((await act("pause")).body.previous_secret_expires_at)).toBe(clock.now() + 48 * 3_600_000);
    await act("resume");
    expect((await act("revoke-previous-secret")).body.previous_secret_expires_at).toBeNull();
    await expectSigners(fourth);
    for (const overlap_hours of [-1, 168.1, "1"])
      expect(await act("rotate-secret", { overlap_hours })).toMatchObject(invalid("overlap_hours"));
  });
});

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { brandPalette } from "#dist/api/brand-palette";
import { readSettings } from "#dist/server/settings";
import { composeMail } from "#dist/services/notice-mail";
import { addKey, addWebhook } from "../api/harness.js";
import { STORES, startTestServer } from "../support/test-server.js";

describe.each(STORES)("on %s", (store) => {
  test("webhook defaults are copied into new webhooks, under what the call itself says", async () => {
    const webhookDefaults = { header_prefix: "X-Acme", format: "raw", ordering: "none", signature_scheme: "ed25519" };
    const server = await startTestServer(store, { webhookDefaults, defaultOrdering: "per_object" });
    const plain = await addWebhook(server.api);
    expect(plain).toMatchObject({ ...webhookDefaults, payload: "full" });
    const own = { header_prefix: null, ordering: "strict", signature_scheme: "hmac" };
    expect(await addWebhook(server.api, own)).toMatchObject({ ...own, header_prefix: "X-KB", format: "raw" });

    await server.restart({ webhookDefaults: "" });
    expect(await server.api.get(`/v1/webhooks/${plain.id}`)).toMatchObject(webhookDefaults);
    expect(await addWebhook(server.api)).toMatchObject({ format: "standard", ordering: "per_object" });
  });
});

test.each([
  ["webhookDefaults", '{"batch": {"max_events": 10}}', "INTURN_WEBHOOK_DEFAULTS cannot set `batch`"],
  ["webhookDefaults", '{"headers": {"X-Token": "hush"}}', "cannot set `headers`"],
  ["webhookDefaults", '{"secret": "hush hush hush hush"}', "cannot set `secret`"],
  ["webhookDefaults", '{"url": "https://hush@example.com"}', "cannot set `url`"],
  ["webhookDefaults", '{"constructor": 1}', "cannot set `constructor`"],
  ["webhookDefaults", '{"headers": hush}', "must be a JSON object"],
  ["webhookDefaults", '{"ordering": "fifo"}', "`ordering` must be one of"],
  ["webhookDefaults", '{"header_prefix": "X-"}', "header_prefix"],
  ["webhookDefaults", '{"template": {"body": "{% if"}}', "INTURN_WEBHOOK_DEFAULTS is not valid: `template"],
  ["brandColor", "red; } body { display: none", "INTURN_BRAND_COLOR must be a colour in hex"],
  ["brandLogo", "https://example.com/logo.png", "must be the path of a file"],
  ["brandLogo", "no-such-logo.png", "INTURN_BRAND_LOGO cannot be read"],
  ["docsUrl", "javascript:alert(1)", "INTURN_DOCS_URL must be a URL"],
])("%s of %s stops the start", (name, value, message) => {
  expect(() => readSettings({ [name]: value })).toThrow(message);
  expect(() => readSettings({ [name]: value })).not.toThrow("hush");
});

test("any brand colour gives readable links and buttons in both themes", () => {
  const luminance = (hex: string) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
      const value = Number.parseInt(hex.slice(1 + 2 * at, 3 + 2 * at), 16) / 255;
      return sum + weight * (value > 0.04045 ? ((value + 0.055) / 1.055) ** 2.4 : value / 12.92);
    }, 0.05);
  const contrast = (a: string, b: string) => Math.exp(Math.abs(Math.log(luminance(a) / luminance(b))));
  const isReadable = fc.property(fc.nat(0xffffff), (number) => {
    const { light, dark } = brandPalette(`#${number.toString(16).padStart(6, "0")}`);
    for (const [theme, page] of [
      [light, "#ffffff"],
      [dark, "#14161d"],
    ]) {
      for (const ground of [page, theme["--accent-wash"]])
        expect(contrast(theme["--accent"], ground)).toBeGreaterThanOrEqual(4.5);
      expect(contrast(theme["--accent-filled"], "#ffffff")).toBeGreaterThanOrEqual(4.5);
    }
  });
  fc.assert(isReadable, { seed: 1, numRuns: 200, examples: [[0], [0xffffff], [0xffff00]] });
  expect(brandPalette("#0a5c36").light["--accent"]).toBe("#0a5c36");
});

test("the brand reaches the pages as text, and the customers' API document and keys", async () => {
  const folder = mkdtempSync(join(tmpdir(), "brand-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const brandLogo = join(folder, "logo.SVG");
  writeFileSync(brandLogo, "<svg/>");
  const { api } = await startTestServer("sqlite", { brandName: 'Ácme $& "</title>', brandLogo, brandColor: "F80" });
  for (const path of ["/", "/docs"]) {
    const { text } = await api.request("GET", path);
    expect(text).toContain("<title>Ácme $&#38; &#34;&#60;/title&#62;");
    expect(text).not.toMatch(/inturn/i);
  }
  const logo = await api.request("GET", "/assets/brand-logo");
  expect([logo.text, logo.headers.get("content-type")]).toEqual(["<svg/>", "image/svg+xml"]);
  expect(logo.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect((await api.request("GET", "/assets/brand.css")).text).toContain("--accent: #ff8800");

  const { text, body } = await api.request("GET", "/openapi.json?for=customers");
  expect(text.match(/.{0,60}inturn.{0,60}/gi)).toBeNull();
  expect(body.paths).toHaveProperty(["/v1/webhooks", "post"]);
  expect(body.paths).not.toHaveProperty(["/v1/events"]);
  expect((await api.get("/openapi.json")).paths).toHaveProperty(["/v1/events"]);
  expect((await addKey(api, "viewer", ["events:read"])).key).toMatch(/^acmetitle_key_/);
});

test("mail carries the brand, and none of the operator's remedies", () => {
  const webhook = { id: "wh_1", url: "https://shop.example", status: "active" };
  const last_answer = {
    status_code: null,
    error: "The address is private. Open it with INTURN_ALLOW_NETWORKS.",
    at: "noon",
  };
  const mail = { type: "webhook.failing", data: { webhook, last_answer }, org: { uid: "a", name: "A" } };
  const { subject, text } = composeMail(mail, undefined, { name: "Acme", docsUrl: "https://acme.example/docs" });
  expect(subject).toBe("Your Acme webhook to shop.example is failing");
  expect(text).toMatch(/The address is private.*https:\/\/acme\.example\/docs\n\nAcme\n$/s);
  expect(text).not.toMatch(/inturn/i);
});

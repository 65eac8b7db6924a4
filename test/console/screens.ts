import { gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { operations } from "#dist/protocol/api/operations";
import { button, heading, link, PHONE, sees, seriousViolations } from "./browser.js";
import type { Stage } from "./stage.js";

const MARKUP = `<img src=x onerror="alert(1)"><b id="injected">bold</b>`;

export function screenTests(stage: Stage) {
  /** Each page, and a text that shows it has loaded. */
  let screens: [string, string][];
  let org;
  const operatorLink = async () => (await stage.operator.console.createLink({ role: "operator" })).url;

  beforeAll(async () => {
    org = await stage.newOrg(MARKUP);
    await stage.operator.eventTypes.declare("note.written", { description: MARKUP, example: { text: MARKUP } });
    await org.api.keys.create({ name: MARKUP, role: "viewer", scopes: ["events:read"] });
    const url = stage.endpoint(500, MARKUP).url;
    const webhook = await org.api.webhooks.create({
      url,
      events: ["*"],
      description: MARKUP,
      retry_schedule: "10ms,10ms,1h",
    });
    const event = await org.api.events.publish({
      type: "note.written",
      data: MARKUP,
      object: { type: "note", id: MARKUP },
    });
    await org.api.webhooks.rotateSecret(webhook.id);
    await org.api.events
      .follow({ type: ["webhook.failing"], created_since: event.created_at }, { intervalMs: 20 })
      .next();
    const { head } = await org.api.webhooks.queue(webhook.id);
    screens = [
      ["/?", "Failing"],
      ["/webhooks?", MARKUP],
      ["/webhooks/new?", "note.written"],
      [`/webhooks/${webhook.id}?`, "Held by"],
      [`/webhooks/${webhook.id}?tab=signing&`, "Earlier secrets sign deliveries too"],
      [`/webhooks/${webhook.id}?tab=settings&`, "Subscription"],
      [`/webhooks/${webhook.id}/deliveries/${head.id}?`, MARKUP],
      ["/deliveries?", "note.written"],
      ["/usage?", /^\d{4}-\d\d-\d\d$/],
      ["/events?", MARKUP],
      [`/events/${event.id}?`, MARKUP],
      ["/catalog?", MARKUP],
      ["/catalog/note.written?", "Example data"],
      ["/keys?", MARKUP],
      ["/admin-addresses?", "Save addresses"],
      ["/audit-log?", "Secret rotated"],
      ["/orgs?search=injected&", MARKUP],
    ];
  });

  test.each([
    ["light, on a desktop", { colorScheme: "light" }],
    ["dark, on a phone", { colorScheme: "dark", viewport: PHONE }],
  ] as const)("shows markup as text, fits its width and passes axe: %s", async (_, options) => {
    const page = await stage.openPage(options);
    async function check(name: string) {
      await page.getByRole("progressbar", { name: "Loading" }).first().waitFor({ state: "detached" });
      expect.soft(await page.locator("#injected, img[src=x]").count(), name).toBe(0);
      expect
        .soft(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), name)
        .toBeLessThanOrEqual(0);
      expect.soft(await seriousViolations(page), name).toEqual([]);
    }
    await page.goto(stage.url);
    await heading(page, /Sign in/);
    await check("sign-in");
    await page.goto(await operatorLink());
    await heading(page, "Overview");
    for (const [path, text] of screens) {
      await page.goto(`${stage.url}/#${path}org=${org.uid}`);
      await sees(page.getByRole("main"), text);
      await check(path);
    }
    await button(page, "Add org").click();
    await sees(page, "Allow private addresses");
    await check("dialog");
    await page.goto(`${stage.url}/docs#/createWebhook`);
    await heading(page, "Register a webhook");
    await check("reference");
    if ("viewport" in options) await button(page, "Open the menu").click();
    await page.getByRole("button", { name: /theme$/ }).click();
    await expect
      .poll(() => page.locator("html").getAttribute("data-mantine-color-scheme"))
      .not.toBe(options.colorScheme);
    await check("the menu, in the other theme");
  });

  test("the first load, charts included, is under 300 KB even with gzip, and leaves out the reference", async () => {
    const page = await stage.openPage();
    const responses = [];
    page.on("response", (response) => responses.push(response));
    await page.goto(await org.link());
    await page.getByRole("img", { name: /Attempts over time: 0 delivered and 3 failed/ }).waitFor();
    const bodies = await Promise.all(responses.map((response) => response.body()));
    expect(bodies.reduce((total, body) => total + gzipSync(body).length, 0)).toBeLessThan(300_000);
    const scripts = responses.filter((response) => response.url().endsWith(".js"));
    expect(new Set(scripts.map((response) => response.headers()["content-encoding"]))).toEqual(new Set(["br"]));
    expect(responses.map((response) => response.url()).join()).not.toMatch(/docs|openapi/);
  });

  test("the reference lists every operation, and its sample request works", async () => {
    const page = await stage.openPage();
    await page.goto(`${stage.url}/docs`);
    await heading(page, "API reference");
    const listed = await page.getByRole("navigation").getByRole("link").allInnerTexts();
    expect(listed).toEqual(expect.arrayContaining(Object.values<any>(operations).map(({ summary }) => summary)));
    await link(page.getByRole("navigation"), "Publish an event").click();
    const command = await page.getByRole("figure", { name: "command" }).innerText();
    expect(command).toContain(`POST "${stage.url}/v1/events"`);
    const sample = JSON.parse(/-d '(.*)'/s.exec(command)![1]);
    expect(await org.api.events.publish(sample)).toMatchObject({ type: "invoice.paid" });
  });
}

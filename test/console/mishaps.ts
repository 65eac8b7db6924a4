import { expect, test } from "vitest";
import { startTestServer } from "../support/test-server.js";
import { badGateway, button, deferred, heading, link, sees } from "./browser.js";
import type { Stage } from "./stage.js";

const shown = (page, name: string) => page.getByRole("figure", { name }).locator("pre").innerText();
const section = (page, title: string) => page.getByRole("button", { name: new RegExp(`^${title}`) }).click();

export function mishapTests(stage: Stage) {
  async function withWebhook(path: string, settings = {}, options = {}) {
    const org = await stage.newOrg("Mishaps");
    const receiver = stage.endpoint();
    const webhook = await org.api.webhooks.create({ url: receiver.url, events: ["*"], uid: "first", ...settings });
    const page = await stage.openPage({ refusals: [404, 422, 502], ...options });
    await page.goto(`${(await org.api.console.createLink({ allow_keys: true })).url}&to=${encodeURIComponent(path)}`);
    return { ...org, receiver, webhook, page, dialog: page.getByRole("dialog") };
  }

  test("a button pressed again after a lost answer gives the first result, and the failure takes the focus", async () => {
    const { api, page, dialog, receiver } = await withWebhook("/webhooks");
    await api.events.publish({ type: "constructor", data: {} });
    await link(page, "Add webhook").click();
    async function loseAnswerOf(path: string, press: () => Promise<void>) {
      let lost;
      await page.route(`**/v1/${path}`, async (route) => {
        if (route.request().method() !== "POST") return route.continue();
        lost ??= await (await route.fetch()).json();
        await badGateway(route);
      });
      await press();
      const failure = page.locator("[role=alert]:focus");
      expect(await failure.innerText()).toBe("The service is not answering. Try again in a moment.");
      expect((await failure.boundingBox())!.y).toBeLessThan(page.viewportSize()!.height);
      await page.unrouteAll();
      await press();
      return lost;
    }
    await page.getByLabel("URL").first().fill(receiver.url);
    await page.getByRole("checkbox", { name: "constructor" }).check();
    const { secret } = await loseAnswerOf("webhooks", () => page.getByLabel("URL").first().press("Enter"));
    expect(await shown(page, "secret")).toBe(secret);
    expect((await api.webhooks.list()).data).toHaveLength(2);

    await link(page, "API keys").click();
    await button(page, "Create key").click();
    await dialog.getByLabel("Name").fill("Reports");
    await dialog.getByLabel("events:read").check();
    const { key } = await loseAnswerOf("keys", () => button(dialog, "Create key").click());
    expect(await shown(dialog, "key")).toBe(key);
    expect((await api.keys.list()).data).toHaveLength(1);
  });

  test("a slow rotation's secret is shown whatever is pressed meanwhile", async () => {
    const { page, dialog } = await withWebhook("/webhooks");
    await link(page, /hooks\/\d/).click();
    await page.getByRole("tab", { name: "Signing" }).click();
    async function rotate(meanwhile: () => Promise<unknown>) {
      const { promise: released, resolve: release } = deferred();
      await page.route("**/rotate-secret", (route) => released.then(() => route.continue()), { times: 1 });
      await button(page, "Rotate secret…").click();
      const answered = page.waitForResponse("**/rotate-secret");
      await button(dialog, "Rotate").press("Enter");
      await dialog.getByRole("button", { name: "Cancel", disabled: true }).waitFor();
      await meanwhile();
      release();
      return (await (await answered).json()).secret;
    }
    const secret = await rotate(() => page.keyboard.press("Escape"));
    await dialog.locator("pre:focus").waitFor();
    for (const key of ["Enter", "Escape"]) await page.keyboard.press(key);
    expect(await shown(dialog, "secret")).toBe(secret);
    await button(dialog, "Done").click();

    const late = await rotate(() => page.goBack().then(() => heading(page, "Webhooks")));
    expect(await shown(page, "secret")).toBe(late);
  });

  test("the edit form saves what was typed, speaks in its own labels, and survives a change of uid", async () => {
    const settings = { ordering: "none", max_in_flight: 3, headers: { "X-Token": "old" } };
    const { api, page, receiver, webhook } = await withWebhook("/webhooks/first/edit", settings);
    const field = (label: string) => page.getByLabel(label, { exact: true });
    async function refusalOf(label: string, text: string) {
      await page.getByLabel(label).first().fill(text);
      await button(page, "Save changes").click();
      const input = page.locator("[aria-invalid=true]:focus");
      return input.locator("xpath=../..").locator(".mantine-InputWrapper-error").innerText();
    }
    for (const title of ["Order and pace", "Request", "Moving from"]) await section(page, title);
    expect(await refusalOf("URL", " ")).toBe("“URL” must not be empty.");
    await page.getByLabel("URL").first().fill(receiver.url);
    expect(await refusalOf("Rate limit", "1,000")).toMatch(/no separator of thousands/);
    expect(await refusalOf("Rate limit", "0")).toBe("“Rate limit” must be at least 0.001.");
    await field("Rate limit").fill("0,5");
    await field("Most in flight").fill("");
    await field("Header value").pressSequentially("new");
    await field("Uid").fill("second");
    await button(page, "Save changes").click();
    await heading(page, /hooks\/\d/);
    expect(await api.webhooks.get(webhook.id)).toMatchObject({ rate_limit: 0.5, max_in_flight: 16, uid: "second" });
    await api.webhooks.test(webhook.id);
    expect(receiver.requests[0].headers["x-token"]).toBe("new");

    await api.webhooks.delete(webhook.id);
    await sees(page, "There is no such webhook");
    expect(await page.getByRole("main").getByRole("button").count()).toBe(0);
    expect(await page.getByRole("main").innerText()).not.toContain("Active");
  });

  test("a form leaves alone what someone else has changed, and asks before it drops text", async () => {
    const { api, uid } = await stage.newOrg("Contested");
    const page = await stage.openPage();
    const dialog = page.getByRole("dialog");
    await page.goto(`${(await stage.operator.console.createLink({ role: "operator" })).url}&to=/orgs?search=Contested`);
    await button(page, "Edit: Contested").click();
    await dialog.getByLabel("Name").fill("Contested Ltd");
    await page.mouse.click(5, 5);
    await button(dialog, "Keep editing").click();
    const addresses = ["first-of-the-addresses@example.org", "second-address@example.org"];
    await stage.operator.orgs.put(uid, { allow_private: false, admin_emails: addresses });
    await button(dialog, "Save org").click();
    await sees(page, "Org saved.");
    expect(await stage.operator.orgs.get(uid)).toMatchObject({ name: "Contested Ltd", allow_private: false });

    await page.goto(`${stage.url}/#/admin-addresses?org=${uid}`);
    await page.getByPlaceholder("ops@example.com").fill("a-third-and-rather-long-address@example.org");
    await api.orgs.setAdminEmails([addresses[1], "theirs@example.org"]);
    await button(page, "Save addresses").click({ delay: 50 });
    await sees(page, "Addresses saved.");
    expect((await api.me()).org.admin_emails).toEqual([
      addresses[1],
      "theirs@example.org",
      "a-third-and-rather-long-address@example.org",
    ]);
  });

  test("a search refreshes, a longer list says that it holds still, and a page outlasts an outage", async () => {
    const { api, page } = await withWebhook("/events?search=card_7");
    await sees(page, "No event matches");
    const event = { type: "card.used", data: {}, object: { type: "card", id: "card_7" } };
    await api.events.publishBatch(Array.from({ length: 26 }, () => event));
    await button(page, "Show more").click();
    await sees(page, "This list holds still");
    await api.events.publish({ ...event, type: "card.frozen" });
    await button(page, "Refresh").click();
    await link(page, "card.frozen").waitFor();

    await page.route("**/v1/me", badGateway);
    await link(page, "Admin addresses").click();
    await sees(page, "The service is not answering.");
    await page.unrouteAll();
    await button(page, "Save addresses").waitFor();
  });

  test("the 30-day chart ends on today in New York too", async () => {
    const { api, page, webhook } = await withWebhook(
      "/?range=30d",
      {},
      { timezoneId: "America/New_York", locale: "en-US" },
    );
    await api.events.publish({ type: "order.placed", data: {} });
    const { buckets } = await api.stats.get({ range: "30d", webhook_id: webhook.id });
    const today = new Date(buckets.at(-1).at).toLocaleDateString("en-US", { dateStyle: "medium", timeZone: "UTC" });
    await page.getByRole("img", { name: `up to ${today} (UTC)` }).waitFor();
  });

  test("revoking the last full operator key asks first, and the audit log names it", async () => {
    const api = (await startTestServer("sqlite")).inturn.client;
    const { scopes } = await api.me();
    for (const name of ["Spare", "Last"]) await api.keys.create({ name, role: "operator", scopes });
    const page = await stage.openPage();
    await page.goto(`${(await api.console.createLink({ role: "operator" })).url}&to=/keys`);
    await button(page, "Revoke Spare").click();
    await button(page, "Revoke key").click();
    await button(page, "Revoke Last").click();
    await sees(page, "This is the last");
    expect(await button(page, "Revoke key").isDisabled()).toBe(true);
    await page.getByLabel("Revoke it all the same").check();
    await button(page, "Revoke key").click();
    await sees(page, "No keys yet");
    await link(page, "Audit log").click();
    await page.getByRole("row", { name: /Key revoked Last/ }).waitFor();
  });
}

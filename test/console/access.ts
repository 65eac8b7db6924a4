import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createClient } from "#dist/client/index";
import { programs } from "../support/programs.js";
import { button, heading, link, sees } from "./browser.js";
import type { Stage } from "./stage.js";

const stored = (page): Promise<string[]> =>
  page.evaluate(() => [...Object.values(localStorage), ...Object.values(sessionStorage)]);

export function accessTests(stage: Stage) {
  test.runIf(programs.curl)(
    "the manual's link works once, leaves the address, and its session reaches new tabs",
    async () => {
      await stage.operator.orgs.put("acme", { name: "Acme" });
      const [, command] = /```sh\n(curl.*?)```/s.exec(readFileSync("docs/console.md", "utf8"))!;
      const env = { PATH: process.env.PATH, INTURN_URL: stage.url, INTURN_API_KEY: stage.operatorKey };
      const { url } = JSON.parse((await promisify(execFile)("sh", ["-c", command], { env })).stdout);
      const page = await stage.openPage({ refusals: [401] });
      await page.goto(url);
      await sees(page, "Admin · user_1042");
      expect(page.url()).toBe(`${stage.url}/#/`);

      const tab = await page.context().newPage();
      await tab.goto(`${stage.url}/#/webhooks`);
      await heading(tab, "Webhooks");
      const [token] = await stored(tab);
      await button(tab, "Sign out").click();
      await heading(tab, /Sign in/);
      await sees(tab, /signed out\.$/);
      expect(await stored(tab)).not.toContain(token);
      await expect(createClient({ url: stage.url, apiKey: token }).me()).rejects.toMatchObject({ status: 401 });
      await tab.goto(url);
      await sees(tab, "This link was already used");
    },
  );

  test("a key signs in without being stored, and its session ends when it is revoked", async () => {
    const org = await stage.newOrg("By key");
    const { id, key } = await org.api.keys.create({ name: "Support", role: "viewer", scopes: ["events:read"] });
    const page = await stage.openPage({ refusals: [401] });
    await page.goto(`${stage.url}/#/events`);
    await page.getByLabel("API key").fill(`${key}x`);
    await button(page, "Sign in").click();
    await sees(page, "This key is not valid.");
    await page.getByLabel("API key").fill(` ${key} `);
    await button(page, "Sign in").click();
    await heading(page, "Events");
    expect((await stored(page)).join()).not.toContain(key);
    expect(await page.context().cookies()).toEqual([]);

    await org.api.keys.revoke(id);
    await link(page, "Catalog").click();
    await sees(page, "Your session has ended.");
  });

  test("one org's session reaches nothing of another's", async () => {
    const [own, other] = [await stage.newOrg("Own"), await stage.newOrg("Other")];
    const webhook = await other.api.webhooks.create({ url: stage.endpoint().url, events: ["*"], description: "hush" });
    const event = await other.api.events.publish({ type: "hush.hush", data: "hush" });
    const [delivery] = (await other.api.deliveries.list(webhook.id)).data;
    await own.api.eventTypes.declare("refund.sent");
    const page = await stage.openPage({ refusals: [404] });
    await page.goto(await own.link());
    await sees(page, "No webhooks yet");
    for (const [path, text] of [
      ["/webhooks", "No webhooks yet"],
      [`/webhooks/${webhook.id}`, "There is no such"],
      ["/events", "No events yet"],
      [`/events/${event.id}`, "There is no such"],
      ["/orgs", "Your role or scopes do not cover this page"],
      [`/webhooks/${webhook.id}/deliveries/${delivery.id}`, "There is no such"],
      ["/catalog", "refund.sent"],
    ]) {
      await page.goto(`${stage.url}/#${path}?org=${other.uid}`);
      await sees(page, text);
      expect(await page.content()).not.toContain("hush");
    }
    const session = createClient({ url: stage.url, apiKey: (await stored(page))[0] });
    await expect(session.forOrg(other.uid).webhooks.list()).rejects.toMatchObject({ status: 403 });
  });

  test("a viewer follows an event to its delivery log, and is offered no change", async () => {
    const org = await stage.newOrg("Viewer");
    await org.api.webhooks.create({ url: stage.endpoint(500).url, events: ["*"], description: "Orders" });
    await org.api.events.publish({ type: "order.placed", data: {} });
    const page = await stage.openPage();
    await page.goto(await org.link("viewer"));
    await heading(page, "Overview");
    expect(await page.getByRole("navigation").getByRole("link").allInnerTexts()).toEqual([
      "Overview",
      "Webhooks",
      "Events",
      "Deliveries",
      "Catalog",
      "Usage",
    ]);
    await link(page, "Webhooks").click();
    await page.getByRole("row", { name: /127\.0\.0\.1:\d+ Orders/ }).waitFor();
    expect(await page.content()).not.toContain("/hooks/");
    await link(page, "Events").click();
    await link(page, "order.placed").click();
    await link(page, /^127/).click();
    await sees(page, "Attempt 1");
    expect(await page.getByRole("button", { name: /Retry|Skip$|Redeliver/ }).count()).toBe(0);
    await link(page.getByRole("main"), "Deliveries").click();
    await page.getByRole("row", { name: /Retrying order\.placed/ }).waitFor();
  });

  test("only the listed origins may frame it", async () => {
    const { headers } = await fetch(stage.url);
    const listed = new URL(stage.endpoint().url).origin;
    expect(headers.get("content-security-policy")?.split("; ")).toContain(`frame-ancestors ${listed}`);
  });

  test("two frames on one page keep their orgs apart, and store nothing", async () => {
    const orgs = [await stage.newOrg("Left"), await stage.newOrg("Right")];
    for (const { api, uid } of orgs) await api.events.publish({ type: `for.${uid}`, data: {} });
    const frames = await Promise.all(
      orgs.map(async (org) => `<iframe width="900" height="400" src="${await org.link()}"></iframe>`),
    );
    const page = await stage.openPage();
    await page.goto(stage.endpoint(200, frames.join("")).url);
    for (const [index, frame] of page.mainFrame().childFrames().entries()) {
      await link(frame, "Events").click();
      await expect
        .poll(() => frame.getByRole("table").getByRole("link").allInnerTexts())
        .toEqual([`for.${orgs[index].uid}`]);
      expect(await stored(frame)).toEqual([]);
    }
    expect(page.frames()).toHaveLength(3);
  });
}

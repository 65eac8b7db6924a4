import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createClient } from "#dist/client/index";
import { badGateway, button, deferred, heading, link, sees } from "./browser.js";
import type { Stage } from "./stage.js";

export function sessionTests(stage: Stage) {
  const tokenOf = (page): Promise<string> => page.evaluate(() => Object.values(sessionStorage)[0]);
  const isLive = (apiKey: string) =>
    createClient({ url: stage.url, apiKey })
      .me()
      .then(
        () => true,
        () => false,
      );
  const showsOrg = (page, name: string) => sees(page.getByRole("complementary"), name);
  async function openTab(context, url: string) {
    const tab = await context.newPage();
    await tab.goto(url);
    return tab;
  }

  test("a tab never changes org, nor does one opened from it, and signing out holds over a reload", async () => {
    const [first, second] = [await stage.newOrg("First org"), await stage.newOrg("Second org")];
    const page = await stage.openPage();
    await page.goto(await first.link());
    await showsOrg(page, "First org");
    const other = await openTab(page.context(), await second.link());
    await showsOrg(other, "Second org");

    const opened = await openTab(page.context(), await link(page, "Events").evaluate((a: any) => a.href));
    await showsOrg(opened, "First org");
    await opened.close();
    await page.reload();
    await showsOrg(page, "First org");

    await button(page, "Sign out").click();
    await sees(page, "You are signed out.");
    await heading(await openTab(page.context(), stage.url), /Sign in/);
    await other.reload();
    await showsOrg(other, "Second org");
    await other.close();
    await page.reload();
    await heading(page, /Sign in/);
  });

  test("a link ends the session that it replaces in its tab, and no other tab's", async () => {
    const [first, second] = [await stage.newOrg("Before"), await stage.newOrg("After")];
    const page = await stage.openPage();
    await page.goto(await first.link());
    await showsOrg(page, "Before");
    const replaced = await tokenOf(page);
    const other = await openTab(page.context(), await second.link());
    await showsOrg(other, "After");
    expect(await isLive(replaced)).toBe(true);
    await page.goto((await second.api.console.createLink({ theme: "dark" })).url);
    await showsOrg(page, "After");
    await expect.poll(() => isLive(replaced)).toBe(false);
    expect(await isLive(await tokenOf(other))).toBe(true);
    expect(await page.locator("html").getAttribute("data-mantine-color-scheme")).toBe("dark");
  });

  test("signing out takes effect while the server hangs, and says what the server has heard", async () => {
    const page = await stage.openPage({ refusals: [502] });
    await page.goto(await (await stage.newOrg("Hanging")).link());
    await heading(page, "Overview");
    const token = await tokenOf(page);
    const { promise: released, resolve: release } = deferred();
    await page.route("**/console-sessions/current", (route) => released.then(() => badGateway(route)));
    await button(page, "Sign out").click();
    await sees(page, "You are signed out here.");
    release();
    await sees(page, "the server could not be told");
    await page.unrouteAll();
    await button(page, "Try again").click();
    await sees(page, "You are signed out.");
    expect(await isLive(token)).toBe(false);
  });

  test("the manual's frame comes back from a 502, an outage, the Back button and the end of its session", async () => {
    const org = await stage.newOrg("Framed");
    const [, html] = /```html\n(.*?)```/s.exec(readFileSync("docs/console.md", "utf8"))!;
    const host = stage.endpoint(200, html.replace("LINK", await org.link()));
    const page = await stage.openPage({
      refusals: [401, 502, /dynamically imported module/],
      viewport: { width: 1280, height: 900 },
    });
    const frame: any = page.frameLocator("iframe");
    let linksAskedFor = 0;
    await page.route("**/webhooks-link", async (route) => {
      linksAskedFor++;
      await route.fulfill({ body: await org.link() });
    });

    await page.route("**/v1/console-sessions", badGateway);
    await page.goto(host.url);
    await sees(frame, "The service is not answering.");
    await page.unroute("**/v1/console-sessions");
    await button(frame, "Try again").click();
    await heading(frame, "Overview");

    const outage = /\/v1\/|keys-page/;
    await page.route(outage, badGateway);
    await link(frame, "API keys").click();
    await button(frame, "Reload").click();
    await sees(frame, "The service is not answering.");
    await page.unroute(outage);
    await button(frame, "Reload").click();
    await heading(frame, "API keys");
    expect([linksAskedFor, await button(frame, "Create key").count()]).toEqual([0, 0]);

    await page.goto(stage.endpoint(200, "elsewhere").url);
    await page.goBack();
    await showsOrg(frame, "Framed");
    expect(linksAskedFor).toBe(1);

    await org.api.console.endSessionsOf("admin");
    await link(frame, "Events").click();
    await expect.poll(() => linksAskedFor).toBe(2);
    await sees(frame, "No events yet");
  });
}

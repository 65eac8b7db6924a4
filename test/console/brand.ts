import { expect, test } from "vitest";
import { startTestServer } from "../support/test-server.js";
import { button, heading, link, sees, seriousViolations } from "./browser.js";
import type { Stage } from "./stage.js";

export function brandTests(stage: Stage) {
  test("a customer meets only the brand, in a colour that can be read, and gets its webhook defaults", async () => {
    const webhookDefaults = {
      header_prefix: "X-Acme",
      format: "compact",
      ordering: "per_object",
      retry_schedule: "1m,1h",
    };
    const brand = {
      brandName: "Acme",
      brandColor: "#ffd400",
      brandLogo: "console/ui/logo.svg",
      docsUrl: "https://acme.example/docs",
    };
    const { api, url } = await startTestServer("sqlite", { ...brand, webhookDefaults });
    await api.put("/v1/orgs/shop", { name: "Shop" });
    const page = await stage.openPage({ refusals: [422] });
    async function check() {
      expect((await page.title()) + (await page.locator("body").innerText())).not.toMatch(/inturn/i);
      expect(await page.title()).toMatch(/ · Acme$/);
      expect(await seriousViolations(page)).toEqual([]);
    }
    await page.goto(url);
    await heading(page, /Sign in/);
    await check();

    const receiver = stage.endpoint();
    for (const theme of ["dark", "light"]) {
      await page.goto(`${(await api.post("/v1/console-links", { theme }, { org: "shop" })).url}&to=/webhooks/new`);
      await page.locator(`html[data-mantine-color-scheme=${theme}]`).waitFor();
      await page.getByLabel("URL").first().fill(receiver.url);
      await page.getByRole("checkbox", { name: "All events" }).check();
      await button(page, "Create webhook").click();
      await page.locator("[aria-invalid=true]:focus").waitFor();
      await check();
    }
    expect(await link(page, "Documentation").getAttribute("href")).toBe(brand.docsUrl);
    expect(
      await page
        .locator("img.logo")
        .first()
        .evaluate((logo: any) => logo.naturalWidth),
    ).toBeGreaterThan(0);
    const [red, , blue] = (
      await button(page, "Create webhook").evaluate((one) => getComputedStyle(one).backgroundColor)
    ).match(/\d+/g)!;
    expect(Number(red)).toBeGreaterThan(Number(blue) + 80);

    await api.put("/v1/orgs/shop", { allow_private: true });
    await button(page, "Create webhook").click();
    await heading(page, "Webhook created");
    expect((await api.get("/v1/webhooks", { org: "shop" })).data).toMatchObject([
      { ...webhookDefaults, retry_schedule: ["1m", "1h"] },
    ]);

    await page.goto(`${url}/docs#/createWebhook`);
    await sees(page, "Create one on the console's API keys page.");
    await check();
    expect(await link(page, "Publish an event").count()).toBe(0);
    await page.getByLabel("Find an operation").fill("signature");
    await link(page, "Register a webhook").waitFor();
    await link(page, "List API keys").waitFor({ state: "detached" });
    await page.goto(`${url}/docs?for=operators`);
    await link(page.getByRole("navigation"), "Publish an event").waitFor();
  });
}

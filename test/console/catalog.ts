import { expect, test } from "vitest";
import { button, heading, link, sees } from "./browser.js";
import type { Stage } from "./stage.js";

export function catalogTests(stage: Stage) {
  test("a type is declared with its digits, shown as fields, deprecated and deleted", async () => {
    const org = await stage.newOrg("Catalog");
    const page = await stage.openPage();
    await page.goto((await org.api.console.createLink({ role: "operator" })).url);
    const go = (path: string) => page.evaluate(`location.hash = "${path}?org=${org.uid}"`);
    await link(page, "Catalog").click();
    await button(page, "Declare a type").click();
    await page.getByLabel("Name").fill("orders/create");
    await page
      .getByLabel("Description")
      .fill(
        "An **order**. [Guide](https://example.com/g) [Bad](javascript:alert(1)) <img src=x> ![Chart](https://example.com/c)",
      );
    await page
      .getByLabel("Schema")
      .fill(
        '{"required":["id"],"properties":{"id":{"type":"integer","maximum":9007199254740993,"description":"Its `id`."}}}',
      );
    await page.getByLabel("Example data").fill('{"id":9007199254740993}');
    await button(page, "Save type").click();
    await link(page, "orders/create").click();
    await heading(page, "orders/create");

    await page.getByRole("row", { name: /data\.id integer required Its id ?\. at most 9007199254740993/ }).waitFor();
    expect(await page.getByRole("figure", { name: "example" }).innerText()).toContain("9007199254740993");
    const description = page.locator(".markdown").first();
    expect(await description.innerText()).toBe("An order. Guide Bad <img src=x> Chart");
    expect(await description.getByRole("link").allInnerTexts()).toEqual(["Guide", "Chart"]);

    await button(page, "Edit").click();
    await page.getByLabel("Deprecated").check();
    await button(page, "Save type").click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await sees(page, "Deprecated");
    const { data } = await org.api.eventTypes.list({ limit: 1000 });
    expect(data.find(({ name }) => name === "orders/create").schema_text).toContain("9007199254740993");

    const { id } = await org.api.webhooks.create({ url: stage.endpoint().url, events: ["orders/create"] });
    const offered = page.getByRole("checkbox", { name: "orders/create" });
    await go("/webhooks/new");
    await sees(page, "All events");
    expect(await offered.count()).toBe(0);
    await go(`/webhooks/${id}/edit`);
    await offered.waitFor();

    await go("/catalog/orders%2Fcreate");
    await button(page, "Delete").click();
    await button(page, "Delete type").click();
    await heading(page, "Catalog");
    await link(page, "orders/create").waitFor({ state: "detached" });
  });

  test("a template starts from a chat's, is previewed on a real event, and is saved", async () => {
    const org = await stage.newOrg("Templates");
    await org.api.events.publish({ type: "note.written", data: { note: "<!channel> hello" } });
    const { id } = await org.api.webhooks.create({ url: stage.endpoint().url, events: ["note.*"] });
    const page = await stage.openPage({ refusals: [422] });
    await page.goto(await org.link());
    await link(page, "Webhooks").waitFor();
    await page.evaluate(`location.hash = "/webhooks/${id}/edit"`);
    await page.getByRole("button", { name: /^Template/ }).click();
    await button(page, "Slack").click();
    const preview = page.getByRole("figure", { name: "preview" });
    await sees(preview, "&lt;!channel&gt; hello");

    const field = page.getByLabel("Body template");
    await field.fill("{\n{% nope %}");
    await sees(page, /line 2: tag "nope" not found/);
    await field.fill('{"text": {{ data.note }}}');
    await sees(page, /line 1: text stands outside quotes/);
    await field.fill('{"text": {{ data.note | json }}}');
    await sees(preview, "<!channel> hello");
    await button(page, "Save changes").click();
    await expect.poll(async () => (await org.api.webhooks.get(id)).template?.body).toContain("data.note | json");
  });
}

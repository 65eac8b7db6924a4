import { test } from "vitest";
import { button, sees } from "./browser.js";
import type { Stage } from "./stage.js";

export function signingTests(stage: Stage) {
  test("a rotation names the header that changes at once, and an event names a webhook since deleted", async () => {
    const org = await stage.newOrg("Moving");
    const legacy_signature = { header: "X-Old-Signature", signed: "{body}", value: "{digest}", encoding: "hex" };
    const webhook = await org.api.webhooks.create({ url: stage.endpoint().url, events: ["*"], legacy_signature });
    const event = await org.api.events.publish({ type: "order.moved", data: {} });
    const page = await stage.openPage();
    await page.goto(await org.link());
    await sees(page, "Moving");

    await page.evaluate(`location.hash = "/webhooks/${webhook.id}?tab=signing"`);
    await button(page, "Rotate secret…").click();
    await sees(page, "X-Old-Signature has room for one signature");
    await button(page.getByRole("dialog"), "Cancel").click();

    await org.api.webhooks.delete(webhook.id);
    await page.evaluate(`location.hash = "/events/${event.id}"`);
    await sees(page, "It went to a webhook since deleted");
  });
}

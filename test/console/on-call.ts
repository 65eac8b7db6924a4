import { expect, onTestFinished, test } from "vitest";
import { button, link, sees } from "./browser.js";
import { listen, type Stage } from "./stage.js";

export function onCallTests(stage: Stage) {
  test("holes show, and enabling and a recovery close them", async () => {
    const org = await stage.newOrg("On call");
    const [gone, down] = [stage.endpoint(410), stage.endpoint(500)];
    await org.api.webhooks.create({ url: gone.url, events: ["*"], description: "Émile's shop" });
    const holed = await org.api.webhooks.create({ url: down.url, events: ["*"], retry_schedule: "1ms" });
    const attention = async () => (await org.api.webhooks.list()).data.map((webhook) => webhook.attention);
    await org.api.events.publish({ type: "order.placed", data: 1 });
    await expect.poll(async () => (await org.api.webhooks.get(holed.id)).exhausted).toBe(1);
    await expect.poll(attention).toEqual(["disabled", "failing"]);
    gone.status = down.status = 200;
    await org.api.events.publish({ type: "order.paid", data: 2 });
    await expect.poll(attention).toEqual(["disabled", "exhausted"]);

    const page = await stage.openPage();
    const dialog = page.getByRole("dialog");
    await page.goto(await org.link());
    await sees(page, "1 delivery ran out of attempts");
    await sees(page, "Disabled because the receiver answered 410 Gone");

    await link(page, "Webhooks").click();
    await page.getByPlaceholder("Host, description or uid").fill("émile");
    await expect.poll(() => link(page, /hooks\/\d/).count()).toBe(1);
    await link(page, /hooks\/\d/).click();
    await button(page, "Enable…").click();
    await button(dialog, "Enable webhook").click();
    await expect.poll(() => gone.requests.map(({ body }) => JSON.parse(body).data)).toEqual([1, 1, 2]);

    await link(page, "Deliveries").click();
    await page.getByRole("row", { name: /Exhausted order\.placed 127\.0\.0\.1/ }).waitFor();
    await button(page, "Recover from an outage…").click();
    await sees(dialog, "It would resume 0 webhooks and replay 1 delivery.");
    await button(dialog, "Recover").click();
    await sees(dialog, "queued 1 delivery to be sent again");
    await button(dialog, "Done").click();
    await expect.poll(attention).toEqual([null, null]);

    await link(page, "Usage").click();
    await page
      .getByRole("row", { name: /^\d{4}-\d\d-\d\d \d \d$/ })
      .first()
      .waitFor();
  });

  test("a delivery whose receiver has yet to answer shows as being sent", async () => {
    const org = await stage.newOrg("In flight");
    const page = await stage.openPage();
    await page.goto(await org.link());
    await sees(page, "Overview");
    const unanswered = [];
    const slow = await listen((_, response) => unanswered.push(response));
    onTestFinished(slow.close);
    await org.api.webhooks.create({ url: slow.url, events: ["*"] });
    await org.api.events.publish({ type: "order.placed", data: 1 });
    await expect.poll(() => unanswered.length).toBe(1);

    await link(page, "Deliveries").click();
    await page.getByRole("row", { name: /Being sent order\.placed/ }).waitFor();
    unanswered[0].end();
    await page.reload();
    await page.getByRole("row", { name: /Succeeded order\.placed/ }).waitFor();
  });

  test("a webhook that is healthy but behind says how long it needs, and what would help", async () => {
    const org = await stage.newOrg("Behind");
    const { id } = await org.api.webhooks.create({ url: stage.endpoint().url, events: ["*"], rate_limit: 2 });
    await org.api.events.publishBatch(Array(1000).fill({ type: "order.placed", data: 1 }));
    const page = await stage.openPage();
    await page.goto(await org.link());
    await sees(page, "Overview");
    await page.evaluate(`location.hash = "/webhooks/${id}"`);
    const explanation = page.getByRole("region", { name: "Healthy, but falling behind" });
    await sees(explanation, /About \d+ min/);
    await sees(explanation, /in batches.*order only for each object/);
    await org.api.webhooks.delete(id);
  });
}

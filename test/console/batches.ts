import { expect, test } from "vitest";
import { button, sees } from "./browser.js";
import type { Stage } from "./stage.js";

export function batchTests(stage: Stage) {
  test("turn batches on, see a failed one, and press Retry now twice", async () => {
    const org = await stage.newOrg("Batches");
    const receiver = stage.endpoint(500, "not ready");
    const { id } = await org.api.webhooks.create({ url: receiver.url, events: ["*"] });
    const page = await stage.openPage({ refusals: [422] });
    await page.goto(`${await org.link()}&to=/webhooks/${id}/edit`);
    await page.getByRole("button", { name: /^Batches/ }).click();
    await sees(page, /Upgrade your receiver first/);
    await page.getByLabel("Most events in a batch").fill("2000");
    await button(page, "Save changes").click();
    await page.locator(".mantine-InputWrapper-error", { hasText: /1,?000/ }).waitFor();
    await page.getByLabel("Most events in a batch").fill("10");
    await button(page, "Save changes").click();
    await expect.poll(async () => (await org.api.webhooks.get(id)).batch).toEqual({ max_events: 10 });

    await org.api.events.publishBatch([1, 2, 3].map((data) => ({ type: "tick", data })));
    await expect.poll(async () => (await org.api.webhooks.queue(id)).head?.status).toBe("retrying");
    const { head } = await org.api.webhooks.queue(id);
    await page.goto(`${stage.url}/#/webhooks/${id}/deliveries/${head.id}`);
    await sees(page, /in a batch of 3/);

    receiver.status = 200;
    await button(page, "Retry now").dblclick({ delay: 125 });
    await expect.poll(async () => (await org.api.webhooks.get(id)).backlog).toBe(0);
    await button(page, "Redeliver").waitFor();
    const sent = receiver.requests.map(({ body }) => JSON.parse(body).map((item) => item.data));
    expect(sent).toEqual([[1, 2, 3], [1], [2, 3]]);
  });
}

import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { jsonText } from "#dist/client/index";
import { button, heading, link, sees } from "./browser.js";
import type { Stage } from "./stage.js";

const shownSecret = (page) => page.getByRole("figure", { name: "secret" }).locator("pre").innerText();
const verify = (secret: string, { body, headers }) => new Webhook(secret).verify(body, headers);

export function walkTests(stage: Stage) {
  test("create, test, fail, pause, fix, resume, rotate, redeliver, delete", async () => {
    const org = await stage.newOrg("Walk");
    await org.api.events.publish({ type: "invoice.paid", data: {} });
    const [first, second] = [stage.endpoint(200, "thanks"), stage.endpoint()];
    const page = await stage.openPage();
    const dialog = page.getByRole("dialog");
    await page.goto(await org.link());

    await link(page, "Add the first webhook").click();
    await page.getByLabel("URL").fill(first.url);
    await page.getByRole("checkbox", { name: "invoice.*" }).check();
    await button(page, "Create webhook").click();
    const secret = await shownSecret(page);
    await link(page, "Go to the webhook").click();
    await sees(page, "No deliveries yet");
    expect(await page.content()).not.toContain(secret);

    await button(page, "Send test").click();
    await button(dialog, "Send").click();
    await sees(dialog, "200 OK");
    await sees(dialog, "thanks");
    expect(verify(secret, first.requests[0])).toMatchObject({ type: "webhook.test", test: true });
    await button(dialog, "Done").click();

    Object.assign(first, { status: 503, body: "the database is down" });
    const data = jsonText('{"z":9007199254740993,"b":1.10}');
    await org.api.events.publishBatch(["paid", "voided", "sent"].map((verb) => ({ type: `invoice.${verb}`, data })));
    const explanation = page.getByRole("region", { name: "A failing delivery is holding up the queue" });
    await sees(explanation, "the database is down");
    expect(await explanation.innerText()).toMatch(
      /#1 invoice\.paid.*503 Service Unavailable.*Next attempt\s+in \d+ (s|min).*Waiting\s+3 deliveries/s,
    );
    await button(explanation, "Retry now").click();
    await sees(page, "Retry queued.");
    await expect.poll(() => first.requests.length).toBe(3);

    await button(page, "More actions").click();
    await page.getByRole("menuitem", { name: "Pause" }).click();
    await sees(page, "Paused on request");
    await link(page, "Edit").click();
    await page.getByLabel("URL").fill(second.url);
    await button(page, "Save changes").click();
    await heading(page, second.url.replace("http://", ""));
    expect(second.requests).toEqual([]);
    await button(page, "Resume").click();
    await expect.poll(() => second.requests.map((request) => JSON.parse(request.body).sequence)).toEqual([1, 2, 3]);
    await page.getByRole("row", { name: /Succeeded invoice\.sent/ }).waitFor();

    await page.getByRole("tab", { name: "Signing" }).click();
    await button(page, "Rotate secret…").click();
    await button(dialog, "Rotate").click();
    const newSecret = await shownSecret(dialog);
    await button(dialog, "Done").click();
    await sees(page, /last of them expires in (23 h 59 min|1 d)/);
    await button(page, "Revoke now…").click();
    await button(dialog, "Revoke").click();
    await page.getByText("Earlier secrets sign deliveries too").waitFor({ state: "detached" });

    await page.getByRole("tab", { name: "Deliveries" }).click();
    await link(page, "invoice.paid").click();
    await sees(page, /"z": 9007199254740993,\s+"b": 1\.10/);
    await sees(page, "Attempt 3");
    await button(page, "Redeliver").click();
    await sees(page, "Redelivery queued.");
    await expect.poll(() => second.requests.length).toBe(4);
    expect(verify(newSecret, second.requests[3])).toMatchObject({ type: "invoice.paid", sequence: 1 });
    expect(() => verify(secret, second.requests[3])).toThrow();

    await link(page, /^evt_/).click();
    await page.getByRole("row", { name: /Succeeded 127\.0\.0\.1/ }).waitFor();
    await link(page, "Webhooks").click();
    await link(page, /hooks\/\d/).click();
    await button(page, "More actions").click();
    await page.getByRole("menuitem", { name: "Delete…" }).click();
    await button(dialog, "Delete webhook").click();
    await sees(page, "No webhooks yet");
  });

  test("skip and replay, by keyboard alone", async () => {
    const org = await stage.newOrg("Keyboard");
    const receiver = stage.endpoint(500);
    await org.api.webhooks.create({ url: receiver.url, events: ["*"] });
    await org.api.events.publish({ type: "order.placed", data: {} });
    await expect.poll(async () => (await org.api.webhooks.list({ failing: true })).data.length).toBe(1);
    const page = await stage.openPage();
    const dialog = page.getByRole("dialog");
    const hasFocus = (target) => target.evaluate((element) => element === document.activeElement);
    async function tabToAndPress(target) {
      for (let presses = 0; !(await hasFocus(target)); presses++) {
        expect(presses, `Tab never reaches ${target}`).toBeLessThan(40);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
    }
    await page.goto(await org.link());

    await tabToAndPress(button(page, "Skip to content"));
    await tabToAndPress(link(page.getByRole("region", { name: "Needs attention" }), /hooks\/\d/));
    await tabToAndPress(button(page, "Skip"));
    await dialog.waitFor();
    await page.keyboard.press("Escape");
    await expect.poll(() => hasFocus(button(page, "Skip"))).toBe(true);
    await page.keyboard.press("Enter");
    await tabToAndPress(button(dialog, "Skip delivery"));
    await page.getByRole("row", { name: /Skipped order\.placed/ }).waitFor();

    receiver.status = 200;
    await tabToAndPress(button(page, "Replay…"));
    await expect.poll(() => hasFocus(dialog.getByLabel("Which deliveries"))).toBe(true);
    await page.keyboard.press("ArrowDown");
    await tabToAndPress(button(dialog, "Replay"));
    await sees(dialog, "Queued 1 delivery to be sent again.");
    await expect.poll(() => receiver.requests.length).toBe(2);
  });

  test("events are found by their own id, by object and by type, and the address keeps the search", async () => {
    const org = await stage.newOrg("Search");
    await org.api.events.publishBatch([
      { type: "card.verified", data: 1, object: { type: "card", id: "card_7" } },
      { type: "card.frozen", data: 2, id: "own-id" },
      { type: "order.placed", data: 3 },
    ]);
    const page = await stage.openPage();
    const types = () => page.getByRole("table").getByRole("link").allInnerTexts();
    await page.goto(`${await org.link("viewer")}&to=/events`);
    await page.getByPlaceholder("Event or object id").fill(" card_7 ");
    await expect.poll(types).toEqual(["card.verified"]);
    await page.reload();
    await expect.poll(types).toEqual(["card.verified"]);
    await page.getByPlaceholder("Event or object id").fill("own-id");
    await expect.poll(types).toEqual(["card.frozen"]);
    await page.goto(`${stage.url}/#/events?type=card.*`);
    await expect.poll(types).toEqual(["card.frozen", "card.verified"]);
  });
}

import { expect, onTestFinished, test } from "vitest";
import { createAuthority } from "../support/certificates.js";
import { programs } from "../support/programs.js";
import { button, sees } from "./browser.js";
import type { Stage } from "./stage.js";

export function connectionTests(stage: Stage) {
  async function openForm(name: string) {
    const org = await stage.newOrg(name);
    const page = await stage.openPage({ refusals: [422] });
    await page.goto(`${await org.link()}&to=/webhooks/new`);
    await page.getByRole("checkbox", { name: "All events" }).check();
    return {
      page,
      field: (label: string) => page.getByLabel(label, { exact: true }),
      url: page.getByRole("textbox", { name: /^URL/ }),
      open: (title: string) => page.getByRole("button", { name: new RegExp(`^${title}`) }).click(),
      async created() {
        await expect.poll(async () => (await org.api.webhooks.list()).data).toHaveLength(1);
        return (await org.api.webhooks.list()).data[0];
      },
      read: (id: string) => org.api.webhooks.get(id),
      visit: async (path: string) => page.goto(`${await org.link()}&to=${path}`),
    };
  }

  test.skipIf(!programs.OpenSSL)("OAuth2 and a certificate are saved, and an edit keeps their secrets", async () => {
    const authority = createAuthority();
    onTestFinished(authority.remove);
    const { page, field, url, open, created, read, visit } = await openForm("Sign-in");
    await url.fill(stage.endpoint().url);
    await open("Sign-in");
    await page.getByRole("checkbox", { name: /OAuth2/ }).check();
    await field("Token endpoint").fill(stage.endpoint().url);
    await field("Client id").fill("hooks");
    await field("Client secret").fill("the-secret");
    await field("Client certificate").fill(authority.client.cert);
    await field("Private key").fill(authority.host.key);
    await button(page, "Create webhook").click();
    await sees(page, "is not the key of the first certificate");
    await field("Private key").fill(authority.client.key);
    await button(page, "Create webhook").click();
    const { id, auth, tls } = await created();
    expect([auth.client_id, tls.cert]).toEqual(["hooks", authority.client.cert]);

    await visit(`/webhooks/${id}/edit`);
    await open("Sign-in");
    await field("Scope").fill("events:write");
    await field("Certificate authority").fill(authority.ca);
    await button(page, "Save changes").click();
    await sees(page, "Webhook saved.");
    expect(await read(id)).toMatchObject({
      auth: { ...auth, scope: "events:write" },
      tls: { ...tls, ca: authority.ca },
    });
    await page.getByRole("tab", { name: "Settings" }).click();
    await sees(page, "Renew it soon");
  });

  test("a queue is chosen, and a refusal opens the setting that it is about", async () => {
    const { page, field, url, created } = await openForm("Queues");
    await field("Deliver to").selectOption("sqs");
    await url.fill(stage.endpoint().url);
    await field("Region").fill("eu-west-1");
    await field("Access key id").fill("AKIA0EXAMPLE");
    await field("Secret access key").fill("the-secret");
    await button(page, "Create webhook").click();
    await sees(page, "which keeps no order");

    await field("Deliver to").selectOption("amqp");
    await url.fill(stage.endpoint().url.replace("http", "amqp"));
    await field("Exchange").fill("events");
    await button(page, "Create webhook").click();
    expect((await created()).destination).toEqual({ type: "amqp", exchange: "events" });
  });
}

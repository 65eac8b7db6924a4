import { expect, test } from "vitest";
import { createClient } from "#dist/client/index";
import { button, heading, link, sees } from "./browser.js";
import { runNodeSnippet } from "./node-snippet.js";
import type { Stage } from "./stage.js";

/** Runs the Node.js code that the page offers, and gives the status that it answers a request with. */
async function runShownCode(page, { headers, body }, secret?: string) {
  const code = await page.getByRole("figure", { name: "verification code" }).locator("pre").innerText();
  return runNodeSnippet("standardwebhooks", code, secret, headers, body);
}

export function formTests(stage: Stage) {
  test("every setting reaches the server, a refusal points at its field, and an edit keeps hidden values", async () => {
    const org = await stage.newOrg("Settings");
    const receiver = stage.endpoint();
    const page = await stage.openPage({ refusals: [422] });
    const field = (label: string) => page.getByLabel(label, { exact: true });
    const section = (title: string) => page.getByRole("button", { name: new RegExp(`^${title}`) });
    await page.goto(`${await org.link()}&to=/webhooks/new`);

    await page.getByLabel("URL").fill(receiver.url.replace("//", "//user:hunter2@"));
    await button(page, "Create webhook").click();
    await sees(page, "Choose at least one event type.");
    await page.getByRole("checkbox", { name: "All events" }).check();
    for (const title of ["Filter", "Order and pace", "Request", "Moving from"]) await section(title).click();
    await field("Conditions").fill('{"data.total": {"$gte": 10}}');
    await page.getByRole("radio", { name: "Per object" }).check();
    await field("Most in flight").fill("32");
    await field("Rate limit").fill("2.5");
    await field("Retry schedule").fill("soon");
    await field("Body").selectOption("raw");
    await field("Signature").selectOption("ed25519");
    await button(page, "Add header").click();
    await field("Header name").fill("X-Token");
    await field("Header value").fill("open sesame");
    await field("Uid").fill("billing");
    await field("Second signature").selectOption("custom");
    await field("Header").fill("X-Hub-Signature-256");
    await field("Event type header").fill("X-Kind");
    await section("Order and pace").click();
    await button(page, "Create webhook").click();
    await sees(page, "“Retry schedule” must");
    await page.locator("[aria-invalid=true]:focus").fill("30s, 5m");
    await button(page, "Create webhook").click();
    await heading(page, "Webhook created");

    const created = await org.api.webhooks.get("billing");
    expect(created).toMatchObject({
      events: ["*"],
      filter: { "data.total": { $gte: 10 } },
      ordering: "per_object",
      max_in_flight: 32,
      rate_limit: 2.5,
      retry_schedule: ["30s", "5m"],
      format: "raw",
      signature_scheme: "ed25519",
      legacy_signature: { header: "X-Hub-Signature-256", signed: "{body}", value: "sha256={digest}", encoding: "hex" },
      header_names: { type: "X-Kind" },
    });
    await sees(page, created.public_key);

    await page.goto(`${stage.url}/#/webhooks/billing/edit`);
    await section("Request").click();
    await button(page, "Add header").click();
    await field("Header name").last().fill("X-Team");
    await field("Header value").last().fill("payments");
    await button(page, "Save changes").click();
    await page.getByRole("tab", { name: "Signing" }).click();
    await org.api.webhooks.test("billing");
    const [request] = receiver.requests;
    expect(request.headers).toMatchObject({
      "x-token": "open sesame",
      "x-team": "payments",
      authorization: `Basic ${btoa("user:hunter2")}`,
    });
    expect(await runShownCode(page, request)).toBe(204);
    expect(await runShownCode(page, { ...request, body: "[]" })).toBe(400);

    const plain = await org.api.webhooks.create({ url: receiver.url, events: ["*"] });
    await org.api.webhooks.test(plain.id);
    await page.goto(`${stage.url}/#/webhooks/${plain.id}?tab=signing`);
    await page.getByRole("tab", { name: "Python" }).waitFor();
    expect(await runShownCode(page, receiver.requests[1], plain.secret)).toBe(204);
  });

  test("an operator adds an org, declares a schema, sets addresses and makes a key", async () => {
    const page = await stage.openPage({ refusals: [404] });
    const dialog = page.getByRole("dialog");
    await page.goto(
      `${(await stage.operator.console.createLink({ role: "operator", allow_keys: true })).url}&to=/orgs`,
    );

    await button(page, "Add org").click();
    await dialog.getByLabel("Name").fill("Odd & Co");
    await dialog.getByLabel("Uid").fill("default");
    await button(dialog, "Save org").click();
    await sees(dialog, "already has this uid");
    await dialog.getByLabel("Uid").fill("odd/&? 100%");
    await button(dialog, "Save org").click();
    await button(page, "Edit: Odd & Co").waitFor();
    const api = stage.operator.forOrg("odd/&? 100%");

    await link(page, "Catalog").click();
    await button(page, "Declare a type").click();
    await dialog.getByLabel("Name").fill("refund.issued");
    await dialog.getByLabel("Schema").fill('{"type": "object", "required": ["total"]}');
    await button(dialog, "Save type").click();
    await page.getByRole("row", { name: /refund\.issued.*Enforced/ }).waitFor();
    await expect(api.events.publish({ type: "refund.issued", data: {} })).rejects.toThrow(/total/);

    await link(page, "Admin addresses").click();
    await button(page, "Org: Choose…").click();
    await page.getByLabel("Find an org").fill("Odd");
    await page.getByRole("option", { name: /Odd & Co/ }).click();
    await page.getByPlaceholder("ops@example.com").fill("ops@example.org");
    await button(page, "Save addresses").click();
    await sees(page, "Addresses saved.");
    expect((await api.me()).org.admin_emails).toEqual(["ops@example.org"]);

    await link(page, "API keys").click();
    await button(page, "Create key").click();
    await dialog.getByLabel("Name").fill("Reports");
    await dialog.getByLabel("Role").selectOption("viewer");
    await dialog.getByLabel("events:read").check();
    await button(dialog, "Create key").click();
    const holder = createClient({ url: stage.url, apiKey: await dialog.locator("pre").innerText() });
    expect(await holder.me()).toMatchObject({ role: "viewer", org: { name: "Odd & Co" } });
    await button(dialog, "Done").click();
    await button(page, "Revoke Reports").click();
    await button(dialog, "Revoke key").click();
    await sees(page, "No keys yet");
    await expect(holder.me()).rejects.toMatchObject({ status: 401 });
    await link(page, "Audit log").click();
    await sees(page, "Key revoked");
  });
}

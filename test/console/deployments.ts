import { expect, onTestFinished, test } from "vitest";
import { createClient } from "#dist/client/index";
import { hasPostgres, query } from "../support/postgres.js";
import { startTestServer } from "../support/test-server.js";
import { button, heading, link, sees } from "./browser.js";
import { listen, type Stage } from "./stage.js";

export function deploymentTests(stage: Stage) {
  test("the console and the reference work when the server is mounted under a path", async () => {
    const { inturn, settings } = await startTestServer("sqlite", { basePath: "/tools/hooks" });
    const host = await listen((request, response) =>
      request.url!.startsWith("/tools/hooks") ? inturn.handler(request, response) : response.writeHead(404).end(),
    );
    onTestFinished(host.close);
    const api = createClient({ url: `${host.url}/tools/hooks`, apiKey: settings.operatorKey });
    const page = await stage.openPage();
    await page.goto((await api.console.createLink()).url);
    await link(page, "Events").click();
    await sees(page, "No events yet");
    const opened = page.context().waitForEvent("page");
    await link(page, "API reference").click();
    await heading(await opened, "API reference");
  });

  test.skipIf(!hasPostgres)(
    "rejected SQL publishes are in the menu while there are some, and can be retried",
    async () => {
      const { inturn, settings } = await startTestServer("postgres");
      const api = inturn.client;
      await api.eventTypes.declare("invoice.paid", { schema: { type: "object", required: ["total"] } });
      await query(
        settings.databaseUrl!,
        `select inturn.publish('invoice.paid', '{"sum": 1.10}', null, 'invoice', '7', id => 'paid-7')`,
      );
      await expect.poll(async () => (await api.rejectedEvents.list()).data.length).toBe(1);
      await api.events.publish({ type: "invoice.sent", data: {}, object: { type: "invoice", id: 7 } });
      const page = await stage.openPage({ refusals: [409] });
      await page.goto((await api.console.createLink({ role: "operator" })).url);
      await link(page, "Rejected events").click();
      await page.getByRole("row", { name: /invoice\.paid.*paid-7.*total/ }).waitFor();

      await api.eventTypes.declare("invoice.paid", { schema: null });
      await button(page, "Retry").click();
      await button(page, "Retry anyway").click();
      await link(page, "Rejected events").waitFor({ state: "detached" });
      await expect.poll(async () => (await api.events.list()).data[1]?.data_text).toMatch(/1\.10/);
    },
  );
}

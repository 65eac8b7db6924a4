import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addWebhook, invalid, shareServer } from "./harness.js";

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);

  test.each([
    [200, "succeeded"],
    [500, "retrying"],
  ])("a %i with a binary body is recorded as %s", async (code, status) => {
    const org = await server.newOrg();
    const sink = await startSink(() => ({ status: code, body: Buffer.from("1f8b00ff", "hex") }));
    const { id } = await addWebhook(org, { url: sink.url });
    await org.post("/v1/events", { type: "a", data: 1 });
    const attempts = [{ status_code: code, response_body: "\x1f\ufffd\ufffd\ufffd" }];
    await expect.poll(() => org.get(`/v1/webhooks/${id}/deliveries`)).toMatchObject({ data: [{ status, attempts }] });
  });

  test("a NUL in an idempotency key, or in the name of an API key, is refused", async () => {
    const org = await server.newOrg();
    const events = [{ type: "a", data: 1, idempotency_key: "a\0b" }];
    expect(await org.request("POST", "/v1/events/batch", { events })).toMatchObject({
      status: 422,
      body: { detail: expect.stringContaining("idempotency_key") },
    });
    const key = { name: "a\0b", role: "viewer", scopes: ["events:read"] };
    expect(await org.request("POST", "/v1/keys", key)).toMatchObject(invalid("name"));
  });
});

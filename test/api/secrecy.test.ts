import { expect, onTestFinished, test } from "vitest";
import { ENCRYPTION_KEY, OPERATOR_KEY } from "../support/api.js";
import { createDatabase } from "../support/postgres.js";
import { startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";
import { storedText } from "../support/stored-text.js";
import { STORES } from "../support/test-server.js";
import { linkToken, withKey } from "./harness.js";

test.each(STORES)("on %s, no secret is stored or logged in clear, and no payload is logged", async (store) => {
  const database = store === "postgres" ? await createDatabase() : undefined;
  const server = await startServerProcess({
    INTURN_DATABASE_URL: database,
    INTURN_ENCRYPTION_KEY: ENCRYPTION_KEY,
    INTURN_RETRY_SCHEDULE: "1ms,1ms",
  });
  onTestFinished(server.stop);
  const sink = await startSink(() => 500);
  const post = (path: string, body = {}) => server.api.post(`/v1/${path}`, body, withKey("k"));

  const [imported, user, password, header] = [
    "imported-secret-0001",
    "url-user-0002",
    "url-password-0003",
    "header-value-0004",
  ];
  const url = sink.url.replace("//", `//${user}:${password}@`);
  const { id } = await post("webhooks", {
    url,
    events: ["*"],
    secret: imported,
    headers: { "X-Token": header },
    signature_scheme: "ed25519",
  });
  const { secret } = await post(`webhooks/${id}/rotate-secret`);
  const { key } = await post("keys", { name: "k", role: "viewer", scopes: ["events:read"] });
  const link = linkToken(await post("console-links"));
  const { token } = await post("console-sessions", { token: link });
  await post(`webhooks/${id}/test`);
  await post("events", { type: "a", data: "payload-marker" });
  await server.api.request("POST", "/v1/events", '{"type":"a","data":payload-marker}');
  await server.api.request("GET", "/v1/keys", undefined, { key });
  await expect.poll(server.output).toContain("webhook.delivery_exhausted");

  const stored = await storedText({ dataDir: server.dataDir, databaseUrl: database });
  expect(stored).toContain("payload-marker");
  const hidden = [
    imported,
    user,
    password,
    btoa(`${user}:${password}`),
    header,
    secret.slice(6),
    "whsk_",
    key,
    link,
    token,
  ];
  expect([...hidden, OPERATOR_KEY, ENCRYPTION_KEY].filter((text) => (stored + server.output()).includes(text))).toEqual(
    [],
  );
  expect(server.output()).not.toContain("payload-marker");
});

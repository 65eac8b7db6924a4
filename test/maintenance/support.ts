import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { runInturn } from "../receiver/program.js";
import { startSink } from "../support/sink.js";
import { EXACT_DATA, repeatKeyedCalls } from "./installation.js";

/** The variables of a command that runs beside a test server. */
export const envOf = ({ settings }, more = {}) => ({
  INTURN_DATA_DIR: settings.dataDir,
  INTURN_DATABASE_URL: settings.databaseUrl,
  INTURN_ENCRYPTION_KEY: settings.encryptionKey,
  ...more,
});

export async function succeed(args: string[], env) {
  const result = await runInturn(args, { env });
  expect(result.code, result.stderr).toBe(0);
  return result;
}

export async function refusal(args: string[], env) {
  const { code, stderr } = await runInturn(args, { env });
  expect(code).toBe(1);
  return stderr;
}

/** Uses what `fillInstallation` made: its key, kept answers, secrets, backlog and counters. */
export async function expectToCarryOn(operator, made) {
  const api = operator.as({ org: "acme" });
  expect(await repeatKeyedCalls(operator, made)).toEqual({ webhook: made.webhook, event: made.event });
  expect((await api.request("GET", "/v1/webhook-events/own-1", undefined, { key: made.key })).text).toContain(
    EXACT_DATA,
  );

  const sink = await startSink();
  await api.post("/v1/events", { type: "order.shipped", data: 3 });
  await api.patch("/v1/webhooks/shop", { url: sink.url });
  await api.post("/v1/webhooks/shop/resume");
  const arrived = await sink.take(3);
  expect(arrived.map(({ body }) => `${body.sequence}: ${body.data}`)).toEqual(["42: 1", "43: 2", "44: 3"]);
  for (const { text, headers } of arrived) {
    expect(headers["x-token"]).toBe("hidden");
    const time = new Date(Number(headers["webhook-timestamp"]) * 1000);
    const signatures = [made.secret, made.webhook.secret].map((secret) =>
      new Webhook(secret).sign(headers["webhook-id"], time, text),
    );
    expect(headers["webhook-signature"]).toBe(signatures.join(" "));
  }
  const later = await api.get(`/v1/webhook-events?type=order.*&cursor=${made.cursor}`);
  expect(later.data.map((event) => event.data)).toEqual([1, 2, 3]);
}

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { settingsFromEnvironment } from "#dist/server/setting-names";
import { listEntries, parseDocument } from "../../console/reference/document.js";
import { curlCommand } from "../../console/reference/samples.js";
import { addKey, addWebhook, linkToken } from "../api/harness.js";
import { hasPostgres, query } from "../support/postgres.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";
import { startTestServer } from "../support/test-server.js";

const bash = async (script: string, variables: object) =>
  (await promisify(execFile)("bash", ["-euc", script], { env: { PATH: process.env.PATH, ...variables } })).stdout;

/** A new org, and a way to make each thing that a sample's variables stand for. */
async function thingsIn(server, uid: string, receiverUrl: string) {
  await server.api.put(`/v1/orgs/${uid}`, { name: uid, allow_private: true });
  const org = server.api.as({ org: uid });
  const webhook = await addWebhook(org, { url: receiverUrl });
  const path = `/v1/webhooks/${webhook.id}`;
  const event = await org.post("/v1/events", { type: "invoice.paid", data: {} });
  const idOf = async (made) => (await made).id;
  return {
    org,
    ORG_UID: () => uid,
    WEBHOOK_ID: () => webhook.id,
    WEBHOOK_EVENT_ID: () => event.id,
    EVENT_TYPE_NAME: () => org.put("/v1/event-types/refund.sent", {}).then(() => "refund.sent"),
    KEY_ID: () => idOf(addKey(org, "viewer", ["events:read"])),
    JOB_ID: () => idOf(org.post(`${path}/replay`, { since: "2020-01-01" })),
    ERASURE_ID: () => idOf(org.post("/v1/erasures", { event_ids: [event.id] })),
    async DELIVERY_ID() {
      const retrying = async () => (await org.get(`${path}/deliveries?status=retrying`)).data[0]?.id;
      await expect.poll(retrying).toBeDefined();
      return retrying();
    },
    async REJECTED_EVENT_ID() {
      await org.put("/v1/event-types/strict", { schema: { type: "object" } });
      await query(server.settings.databaseUrl, "select inturn.publish('strict', '1', org => $1)", [uid]);
      const rejected = async () => (await org.get("/v1/rejected-events")).data[0]?.id;
      await expect.poll(rejected).toBeDefined();
      return rejected();
    },
  };
}

// Only PostgreSQL can hold the rejected events that two of the samples act on.
test.runIf(programs.curl && hasPostgres).each([
  ["operators", "INTURN_API_KEY"],
  ["customers", "API_KEY"],
])("every sample of the reference for %s works in bash", { timeout: 120_000 }, async (audience, keyVariable) => {
  const server = await startTestServer("postgres");
  const receiver = await startSink(() => 500);
  const document = parseDocument((await server.api.request("GET", `/openapi.json?for=${audience}`)).text);
  const entries = listEntries(document).filter((entry) => entry.path);
  expect(entries.length).toBeGreaterThan(25);
  for (const entry of entries) {
    const command = curlCommand(entry, `${server.url}/`, keyVariable).replace(
      "https://example.com/webhooks",
      receiver.url,
    );
    const things = await thingsIn(server, entry.slug, receiver.url);
    const adminKey = () => addKey(things.org, "admin", ["webhooks:manage", "events:read"]).then(({ key }) => key);
    const makers = { ...things, API_KEY: adminKey, INTURN_API_KEY: () => server.settings.operatorKey };
    const variables = {};
    for (const name of new Set(command.match(/(?<=\$)[A-Z_]+/g))) {
      expect(makers, entry.slug).toHaveProperty(name);
      variables[name] = await makers[name]();
    }
    expect.soft(await bash(`${command} -sw ' %{http_code}'`, variables), command).toMatch(/ 2\d\d$/);
  }
  expect((await server.api.request("GET", `/v1/orgs/${process.getuid!()}`)).status).toBe(404);
});

test.runIf(programs.curl)("the manual's commands end a person's access, and set a brand", async () => {
  const [makeLink, endAccess, setBrand] = readFileSync("docs/console.md", "utf8").match(/(?<=```sh\n).*?(?=```)/gs)!;
  const environment = JSON.parse(
    await bash(`${setBrand} "$NODE" -p 'JSON.stringify(process.env)'`, { NODE: process.execPath }),
  );
  const { api, url, settings } = await startTestServer(
    "sqlite",
    Object.fromEntries(Object.entries(settingsFromEnvironment(environment)).filter(([, value]) => value)),
  );
  expect(await addWebhook(api)).toMatchObject({ header_prefix: "X-Acme" });
  await api.put("/v1/orgs/acme", { name: "Acme" });
  const link = JSON.parse(await bash(makeLink + endAccess, { INTURN_URL: url, INTURN_API_KEY: settings.operatorKey }));
  expect(linkToken(link)).toMatch(/^acme_link_/);
  expect((await api.request("POST", "/v1/console-sessions", { token: linkToken(link) })).status).toBe(401);
});

import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { LIMITS } from "#dist/protocol/limits";
import { FakeClock } from "../support/fake-clock.js";
import { query } from "../support/postgres.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, IDLE_URL, refusal, shareServer } from "./harness.js";

const VIEWER = { name: "Reports", role: "viewer", scopes: ["events:read"] };

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock();
  const server = shareServer(store, { clock });
  const adminOf = async (org) =>
    server.api.as({ key: (await addKey(org, "admin", ["webhooks:manage", "events:read"])).key });

  /** Copies a table's newest row, since an org's rate limit makes so many calls take minutes. */
  async function copyNewest(name: string, count: number, columns: string, unique: string[] = []) {
    const { databaseUrl, dataDir } = server.settings;
    const table = databaseUrl ? `inturn.${name}` : name;
    const statement = `
      with recursive copies (n) as (select 1 union all select n + 1 from copies where n < ${count})
      insert into ${table} (${[columns, ...unique]})
      select ${[columns, ...unique.map((column) => `${column} || n`)]} from ${table}, copies
      where id = (select max(id) from ${table})`;
    if (databaseUrl) await query(databaseUrl, statement);
    else new Database(join(dataDir, "inturn.db")).exec(statement).close();
  }
  const copyKey = (count: number) =>
    copyNewest("keys", count, "kind, origin, name, role, scopes, org_id, created_at, expires_at", [
      "public_id",
      "hash",
    ]);

  test("an org's own changes are limited by the day, but not its revocations or the operator's changes", async () => {
    const org = await server.newOrg();
    const [admin, neighbour] = [await adminOf(org), await adminOf(await server.newOrg())];
    const leaked = await org.post("/v1/keys", VIEWER);
    const { id } = await addWebhook(admin);
    await copyNewest("audit", LIMITS.changesPerDay - 2, "at, org_id, actor_name, by_org, action, target, fields");
    await addWebhook(org);
    await admin.post(`/v1/webhooks/${id}/pause`);

    const tooMany = refusal(429, "rate_limited", "changes in 24 hours");
    expect(await admin.request("POST", `/v1/webhooks/${id}/resume`)).toMatchObject(tooMany);
    expect(await admin.request("POST", "/v1/webhooks", { url: IDLE_URL, events: ["*"] })).toMatchObject(tooMany);
    expect((await admin.get(`/v1/webhooks/${id}`)).status).toBe("paused");
    await admin.delete(`/v1/keys/${leaked.id}`);
    await Promise.all([addWebhook(org), addWebhook(neighbour)]);
    clock.advance(86_400_001);
    expect((await admin.post(`/v1/webhooks/${id}/resume`)).status).toBe("active");
  });

  test("an org's keys make only so many keys", async () => {
    const org = await server.newOrg();
    const admin = await adminOf(org);
    await copyKey(LIMITS.keysPerOrg - 2);
    const { id } = await admin.post("/v1/keys", VIEWER);
    expect(await admin.request("POST", "/v1/keys", VIEWER)).toMatchObject(refusal(422, "limit_reached", "API keys"));
    await admin.delete(`/v1/keys/${id}`);
    await admin.post("/v1/keys", VIEWER);
    await org.post("/v1/keys", VIEWER);
  });

  test("in a full org a sign-in ends the oldest session of its own key, and no other's", async () => {
    const org = await server.newOrg();
    const newKey = () => org.post("/v1/keys", VIEWER);
    const [quiet, noisy, late] = [await newKey(), await newKey(), await newKey()];
    const signIn = async ({ key }) => (await server.api.post("/v1/console-sessions", { token: key })).token;
    const sessions = [await signIn(quiet), await signIn(noisy)];
    await copyKey(LIMITS.sessionsPerOrg);
    sessions.push(await signIn(noisy), await signIn(late));
    const answers = await Promise.all(sessions.map((key) => server.api.as({ key }).request("GET", "/v1/me")));
    expect(answers.map(({ status }) => status)).toEqual([200, 401, 200, 200]);
  });
});

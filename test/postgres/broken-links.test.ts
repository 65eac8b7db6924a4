import { describe, test } from "vitest";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startServerProcess } from "../support/server-process.js";
import { startRelay } from "./relay.js";
import { connect, range, shares, startServers } from "./support.js";

const publish = (api, org: string, data: unknown = 0) =>
  api.request("POST", "/v1/events", { type: "tick", data }, { org });
const statusOf = async (answer) => (await answer).status;
const stuckBackends = (url: string) =>
  query(
    url,
    `select pid from pg_stat_activity
    where datname = current_database() and state = 'active' and wait_event = 'ClientRead' and backend_xid is not null`,
  );

describe.skipIf(!hasPostgres).concurrent("a link that fails without a reset", { timeout: 120_000 }, () => {
  for (const fault of ["cut off", "frozen"]) {
    test(`a server that is ${fault} half-way through a publish holds up its org for a while, and no other`, async (context) => {
      const { expect } = context;
      const url = await createDatabase();
      const relay = await startRelay(context, url);
      const failing = await startServerProcess({ INTURN_DATABASE_URL: relay.url });
      context.onTestFinished(failing.stop);
      const [{ api }] = (await startServers(context, 1, { databaseUrl: url })).servers;
      for (const org of ["held", "other"]) {
        await api.put(`/v1/orgs/${org}`, { name: org });
        await api.post("/v1/webhooks", { url: "https://receiver.invalid", events: ["tick"] }, { org });
        await api.post(`/v1/webhooks/${(await api.get("/v1/webhooks", { org })).data[0].id}/pause`, {}, { org });
      }
      // Behind a pooler the application may have a session that Inturn had before, and may be slow in it.
      const application = await connect(context, `${url}?application_name=inturn`);
      await application.query("begin; select inturn.publish('tick', '1', 'other')");

      // It is the first publish of its type and of its org, so it also writes what orgs share.
      const cut = relay.cutAt("the rest never arrives");
      void publish(failing.api, "held", "the rest never arrives").catch(() => {});
      await cut;
      if (fault === "frozen") failing.child.kill("SIGSTOP");
      else relay.goSilent();
      await expect.poll(() => stuckBackends(url)).toHaveLength(1);

      const waiting = publish(api, "held");
      expect([await statusOf(publish(api, "other")), await statusOf(api.request("GET", "/readyz"))]).toEqual([
        202, 200,
      ]);
      expect(await stuckBackends(url)).toHaveLength(1);
      await waiting;
      await expect.poll(() => statusOf(publish(api, "held"))).toBe(202);
      expect(await stuckBackends(url)).toEqual([]);
      await expect.poll(() => shares(url)).toEqual([256]);
      await application.query("commit");
    });
  }

  test("when all connections go silent, /readyz and publishes fail, and then all is well again", async (context) => {
    const { expect } = context;
    const url = await createDatabase();
    const relay = await startRelay(context, url);
    const { port } = relay;
    const [{ api }] = (await startServers(context, 1, { databaseUrl: relay.url })).servers;
    await Promise.all(range(12).flatMap(() => [publish(api, "default"), api.get("/v1/webhooks")]));
    const lease = await query(url, "select id from inturn.servers");

    // This one leaves a transaction behind that holds the org's lock, under a lease that stays alive.
    const cut = relay.cutAt("the rest never arrives");
    const first = publish(api, "default", "the rest never arrives");
    await cut;
    relay.goSilent();
    await expect.poll(() => statusOf(api.request("GET", "/readyz"))).toBe(503);
    expect(await statusOf(first)).toBe(503);

    relay.port = port;
    await expect.poll(() => statusOf(api.request("GET", "/readyz"))).toBe(200);
    // No dead connection is left in any pool.
    const answers = range(12).flatMap(() => [publish(api, "default"), api.request("GET", "/v1/webhooks")]);
    expect(new Set(await Promise.all(answers.map(statusOf)))).toEqual(new Set([202, 200]));
    expect(await query(url, "select id from inturn.servers")).toEqual(lease);
  });
});

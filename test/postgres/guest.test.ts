import { describe, test } from "vitest";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { programs } from "../support/programs.js";
import { startPgbouncer } from "./pgbouncer.js";
import { connect, range, shares, startServers, startWitness } from "./support.js";

const storedPlans = (url: string) =>
  query(url, "select oid::regprocedure as name from pg_proc where proname ^@ 'plan_'");

/** Enough commits for the statements that they run to be stored as functions. */
async function publishMany(api, count = 70) {
  for (const data of range(count)) await api.post("/v1/events", { type: "tick", data });
}

describe.skipIf(!hasPostgres).concurrent("in the application's database", () => {
  test("every table has a replica identity, so it works under a publication for all tables", async (context) => {
    const { expect } = context;
    const url = await createDatabase();
    await query(url, "create publication everything for all tables");
    const [{ api, logs }] = (await startServers(context, 1, { databaseUrl: url })).servers;
    const witness = await startWitness(context);
    await api.post("/v1/webhooks", { url: witness.url, events: ["*"] });
    await query(url, "select inturn.publish('tick', '1')");
    await expect.poll(() => witness.firstArrivals("/")).toEqual([1]);
    expect(logs.filter(({ level }) => level === "error")).toEqual([]);

    const tables = await query(
      url,
      `select relname, relreplident = 'f' or pg_get_replica_identity_index(oid) is not null as has_identity
      from pg_class where relnamespace = 'inturn'::regnamespace and relkind = 'r'`,
    );
    expect(tables.length).toBeGreaterThan(20);
    expect(tables.filter((table) => !table.has_identity)).toEqual([]);
  });

  test("no commit notifies, since those that do take turns", async (context) => {
    const { expect } = context;
    const { url, servers } = await startServers(context, 2);
    await expect.poll(() => shares(url)).toEqual([128, 128]);
    const witness = await startWitness(context);
    const paths = await witness.subscribe(servers[0].api, url);
    const listener = await connect(context, url);
    const heard: string[] = [];
    await listener.on("notification", ({ payload }) => heard.push(payload)).query("listen inturn");
    await servers[0].api.post("/v1/events", { type: "tick", data: 0 });
    await query(url, "select inturn.publish('tick', '1')");
    await expect.poll(() => paths.map(witness.firstArrivals)).toEqual(paths.map(() => [0, 1]));
    await query(url, "notify inturn, 'the test'");
    await expect.poll(() => heard).toEqual(["the test"]);
  });

  test.skipIf(!programs.pgbouncer)("nothing is left in a session that a pooler shares", async (context) => {
    const { expect } = context;
    const direct = await createDatabase();
    const { url, servers } = await startServers(context, 1, {
      databaseUrl: await startPgbouncer(context, direct, "default_pool_size = 1"),
    });
    await publishMany(servers[0].api);
    await expect.poll(() => storedPlans(direct)).not.toEqual([]);
    await publishMany(servers[0].api, 3);
    const left = `select name from pg_prepared_statements
      union all select name from pg_settings where source = 'session' and name <> 'application_name'
      union all select pg_listening_channels()
      union all select locktype from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()
      union all select current_setting('application_name')`;
    expect(await query(`${url}?application_name=shop`, left)).toEqual([{ name: "shop" }]);
  });

  test("frequent statements run as functions, which are made again if someone drops them", async (context) => {
    const { expect } = context;
    const { url, servers } = await startServers(context, 1);
    const [{ api }] = servers;
    const witness = await startWitness(context);
    await api.post("/v1/webhooks", { url: witness.url, events: ["tick"] });
    await publishMany(api);
    await expect.poll(async () => (await storedPlans(url)).length).toBeGreaterThanOrEqual(3);
    await publishMany(api, 3);
    await expect.poll(() => witness.firstArrivals("/")).toEqual([...range(70), ...range(3)]);

    for (const { name } of await storedPlans(url)) await query(url, `drop function ${name}`);
    await expect
      .poll(async () => (await api.request("POST", "/v1/events", { type: "tick", data: 0 })).status)
      .toBe(202);
    await publishMany(api);
    await expect.poll(() => storedPlans(url)).not.toEqual([]);
  });
});

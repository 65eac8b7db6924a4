import { describe, test } from "vitest";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startCluster } from "../support/postgres-cluster.js";
import { programs } from "../support/programs.js";
import { startPgbouncer } from "./pgbouncer.js";
import { startRelay } from "./relay.js";
import { startServers, startWitness } from "./support.js";

const tick = (data: unknown) => ({ type: "tick", data });

async function startPair({ onTestFinished, expect }) {
  const primary = await startCluster(["fsync=off"]);
  onTestFinished(primary.remove);
  const standby = await startCluster(["fsync=off"], primary.port);
  onTestFinished(standby.remove);
  return {
    primary,
    standby,
    /** The standby gets all that is committed so far, and nothing more. */
    async fallBehind() {
      const [{ lsn }] = await query(primary.url, "select pg_current_wal_insert_lsn() as lsn");
      const caughtUp = () => query(standby.url, "select where pg_last_wal_replay_lsn() >= $1", [lsn]);
      await expect.poll(caughtUp).toHaveLength(1);
      await query(standby.url, "alter system set primary_conninfo = ''");
      await query(standby.url, "select pg_reload_conf()");
      await expect.poll(() => query(standby.url, "select from pg_stat_wal_receiver")).toEqual([]);
    },
  };
}

describe.skipIf(!hasPostgres).concurrent("failover", { timeout: 120_000 }, () => {
  test("connections that reach the standby for a while are not kept", async (context) => {
    const { expect } = context;
    const { primary, standby } = await startPair(context);
    const relay = await startRelay(context, primary.url);
    const [{ api, logs }] = (await startServers(context, 1, { databaseUrl: relay.url })).servers;
    const witness = await startWitness(context);
    await api.post("/v1/webhooks", { url: witness.url, events: ["tick"] });
    const publish = async (data) => (await api.request("POST", "/v1/events", tick(data))).status;

    relay.port = standby.port;
    await query(
      primary.url,
      "select pg_terminate_backend(pid) from pg_stat_activity where application_name ^@ 'inturn'",
    );
    await expect
      .poll(async () => [await publish("refused"), JSON.stringify(logs).includes("standby")])
      .toEqual([503, true]);
    expect((await api.request("GET", "/readyz")).status).toBe(503);
    relay.port = primary.port;
    await expect.poll(() => publish("taken")).toBe(202);
    await expect.poll(async () => (await api.request("GET", "/readyz")).status).toBe(200);
    // Nothing was lost, so nothing is skipped.
    await expect.poll(() => witness.arrivals.at(-1)?.body.data).toBe("taken");
    expect(witness.arrivals.at(-1).body.sequence).toBe(witness.arrivals.length);
  });

  test("connections that have become read-only are not kept", async (context) => {
    const url = await createDatabase();
    const alter = (change: string) =>
      query(new URL("postgres", url).href, `alter database ${new URL(url).pathname.slice(1)} ${change}`);
    const [{ api }] = (await startServers(context, 1, { databaseUrl: url })).servers;
    const publish = async () => (await api.request("POST", "/v1/events", tick(0))).status;
    await alter("set default_transaction_read_only = on");
    await query(
      url,
      "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()",
    );
    await context.expect.poll(async () => (await api.request("GET", "/v1/webhooks")).status).toBe(200);
    context.expect(await publish()).toBe(503);
    await alter("reset all");
    await context.expect.poll(publish).toBe(202);
  });

  const ROUTES = {
    "a URL of both hosts": async (_, { primary, standby }) => ({
      url: `postgres://postgres@127.0.0.1:${standby.port},127.0.0.1:${primary.port}/postgres`,
    }),
    // Here the server's own connections outlive the failover.
    async pgbouncer(context, { primary }) {
      const relay = await startRelay(context, primary.url);
      return { relay, url: await startPgbouncer(context, relay.url, "server_login_retry = 0.2") };
    },
  };
  for (const [route, reach] of Object.entries(ROUTES)) {
    test.skipIf(route === "pgbouncer" && !programs.pgbouncer)(
      `after a lagging standby is promoted no number is given out twice, through ${route}`,
      async (context) => {
        const { expect } = context;
        const pair = await startPair(context);
        const { url, relay } = await reach(context, pair);
        const { servers } = await startServers(context, 2, { databaseUrl: url });
        const [{ api }] = servers;
        const witness = await startWitness(context);
        await api.post("/v1/webhooks", { url: witness.url, events: ["*"] });
        const feed = (list: string, cursor?: string) =>
          api.request("GET", `/v1/webhook-events?${list}${cursor ? `&cursor=${cursor}` : ""}`);
        const lists = ["limit=50", "all_orgs=true"];
        const cursors = () => Promise.all(lists.map(async (list) => (await feed(list)).body.next_cursor));

        const atStart = await cursors();
        await api.post("/v1/events", tick("kept"));
        const atKept = await cursors();
        await pair.fallBehind();
        await api.post("/v1/events", { type: "lost", data: "lost" });
        const atLost = await cursors();
        await expect.poll(() => witness.firstArrivals("/")).toEqual(["kept", "lost"]);

        await pair.primary.stop("immediate");
        await pair.standby.promote();
        if (relay) relay.port = pair.standby.port;
        const publish = () => api.request("POST", "/v1/events", { id: "new", type: "lost", data: "new" });
        await expect.poll(async () => (await publish()).status).toBe(202);
        await expect.poll(() => witness.firstArrivals("/")).toEqual(["kept", "lost", "new"]);

        const [lost, next] = ["lost", "new"].map((data) => witness.arrivals.find(({ body }) => body.data === data));
        expect(next.body.sequence).toBeGreaterThan(1_000_000);
        expect(Number(next.headers["x-kb-delivery"])).toBeGreaterThan(Number(lost.headers["x-kb-delivery"]));
        expect(next.body.created_at > lost.body.created_at).toBe(true);
        for (const [at, list] of lists.entries()) {
          const dataAfter = async (cursor) => (await feed(list, cursor)).body.data.map(({ data }) => data);
          expect(await dataAfter(atStart[at])).toEqual(["kept", "new"]);
          expect(await dataAfter(atKept[at])).toEqual(["new"]);
          expect((await feed(list, atLost[at])).status).toBe(410);
        }
        expect((await api.get("/v1/webhooks/events")).data.map(({ name }) => name)).toContain("lost");
        const told = servers.flatMap(({ logs }) => logs.filter(({ message }) => message.includes("sequence skips")));
        expect(told).toHaveLength(1);
      },
    );
  }

  test("a server that starts on another copy skips what could have been lost, and no idle time", async (context) => {
    const { expect } = context;
    const { url, servers } = await startServers(context, 1);
    const [server] = servers;
    await server.api.post("/v1/webhooks", { url: "https://receiver.invalid", events: ["tick"] });
    const startOnCopy = async (change: string) => {
      await server.inturn.stop();
      await query(
        url,
        `update inturn.cluster set identity = 'another'; update inturn.meta set feed_floor = 0; ${change}`,
      );
      await server.restart();
      return Number((await query(url, "select next_sequence from inturn.queues"))[0].next_sequence);
    };
    // Nothing was published for a month, but the server was there to say so.
    const first = await startOnCopy("update inturn.orgs set created_at = created_at - 30 * 86400000::bigint");
    expect(first).toBeGreaterThan(1_000_000);
    expect(first).toBeLessThan(1_000_000 + 120 * 100_000);
    // An hour is missing from this copy.
    const second = await startOnCopy("update inturn.cluster set alive_at = now() - interval '1 hour'");
    expect(second - first).toBeGreaterThan(3600 * 100_000);
    expect(second - first).toBeLessThan(4000 * 100_000);
  });

  test("a role that may not read the cluster's identity still works", async (context) => {
    const url = new URL(await createDatabase());
    url.username = `blind_${url.pathname.slice(1)}`;
    await query(
      url.href.replace(url.username, "postgres"),
      `create role ${url.username} login; create schema inturn authorization ${url.username};
      revoke execute on function pg_control_system from public`,
    );
    const [{ api }] = (await startServers(context, 1, { databaseUrl: url.href })).servers;
    context.expect((await api.request("POST", "/v1/events", tick(0))).status).toBe(202);
  });
});

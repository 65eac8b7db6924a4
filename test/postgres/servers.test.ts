import { once } from "node:events";
import { SMTPServer } from "smtp-server";
import { Webhook } from "standardwebhooks";
import { describe, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { programs } from "../support/programs.js";
import { startPgbouncer } from "./pgbouncer.js";
import { aSecond, range, shares, startServers, startWitness } from "./support.js";

const errorsOf = (servers) => servers.flatMap(({ logs }) => logs.filter((line) => line.level === "error"));
const tick = (data: number) => ({ type: "tick", data });

/** Ways to reach a new database. The last forgets all session state after each transaction. */
const ROUTES = {
  directly: () => createDatabase(),
  "through pgbouncer": async (context) => startPgbouncer(context, await createDatabase()),
  "with sessions reset": async (context) =>
    startPgbouncer(context, await createDatabase(), "server_reset_query_always = 1"),
};

describe.skipIf(!hasPostgres).concurrent("several servers", { timeout: 120_000 }, () => {
  test("start together, share the slots evenly, and rebalance as they come and go", async (context) => {
    const { expect } = context;
    const { url, servers } = await startServers(context, 3);
    await expect.poll(() => shares(url)).toEqual([85, 85, 86]);
    const witness = await startWitness(context);
    const paths = await witness.subscribe(servers[0].api, url);
    let count = 0;
    const publishUntil = (wanted: number[]) =>
      expect
        .poll(() => servers[0].api.post("/v1/events", tick(count++)).then(() => shares(url)), { interval: 50 })
        .toEqual(wanted);

    await Promise.all([startServers(context, 1, { databaseUrl: url }), publishUntil([64, 64, 64, 64])]);
    await Promise.all([servers[1].stop(), servers[2].stop(), publishUntil([128, 128])]);
    // Clean handovers repeat nothing.
    for (const path of paths)
      await expect.poll(() => witness.at(path).map(({ body }) => body.data)).toEqual(range(count));
    expect(errorsOf(servers)).toEqual([]);
  });

  test("a role that only owns an empty schema is enough", async (context) => {
    const url = new URL(await createDatabase());
    const role = `owner_of_${url.pathname.slice(1)}`;
    await query(url.href, `create role ${role} login; create schema inturn authorization ${role}`);
    url.username = role;
    await startServers(context, 1, { databaseUrl: url.href });
    context.expect(await shares(url.href)).toEqual([256]);
  });

  test("even a few webhooks are shared", async (context) => {
    const { url } = await startServers(context, 1);
    await startServers(context, 1, { databaseUrl: url });
    await context.expect.poll(() => shares(url)).toEqual([128, 128]);
    const lowest = await query(url, "select count(*)::int from inturn.slots where slot between 1 and 6 group by owner");
    context.expect(lowest).toEqual([{ count: 3 }, { count: 3 }]);
  });

  test("a stop hands over at once all but the slot of an attempt that hangs", async (context) => {
    const { expect } = context;
    const { url, servers } = await startServers(context, 1, { deliveryTimeout: "50s" });
    let answer: (status: number) => void;
    const answered = new Promise<number>((resolve) => (answer = resolve));
    const witness = await startWitness(context, () => answered);
    await witness.subscribe(servers[0].api, url, 1);
    for (const data of [0, 1]) await servers[0].api.post("/v1/events", tick(data));
    await expect.poll(() => witness.arrivals).toHaveLength(1);

    const stopped = servers[0].stop();
    await startServers(context, 1, { databaseUrl: url });
    await expect.poll(() => shares(url)).toEqual([1, 255]);
    answer(204);
    await stopped;
    await expect.poll(() => witness.arrivals.map(({ body }) => body.data)).toEqual([0, 1]);
  });

  test("a lease outlasts the longest attempt", async (context) => {
    const { url } = await startServers(context, 1, { deliveryTimeout: "5m" });
    const lasting = "select from inturn.servers where expires_at - now() between '4 min' and '303 s'";
    context.expect(await query(url, lasting)).toHaveLength(1);
  });

  test("a server gives up a slot that the database no longer says is its own", async (context) => {
    const { url } = await startServers(context, 1);
    const [{ id }] = await query(url, "select id from inturn.servers");
    await query(
      url,
      "insert into inturn.servers (id, expires_at, format) values ('other', 'infinity', 2); update inturn.slots set owner = 'other'",
    );
    await context.expect.poll(() => query(url, "select from inturn.servers where id = $1", [id])).toEqual([]);
  });

  for (const [route, reach] of Object.entries(ROUTES)) {
    test.skipIf(route !== "directly" && !programs.pgbouncer)(
      `a change on one holds on the other, ${route}`,
      async (context) => {
        const { expect } = context;
        const { url, servers } = await startServers(context, 2, { databaseUrl: await reach(context) });
        const [{ api }, { api: other }] = servers;
        await expect.poll(() => shares(url)).toEqual([128, 128]);
        const witness = await startWitness(context);
        const paths = await witness.subscribe(api, url);
        const toAll = (call) => Promise.all(paths.map((path) => call(`/v1/webhooks${path}`)));
        const arrivedEverywhere = (data: number[]) =>
          expect.poll(() => paths.map(witness.firstArrivals)).toEqual(paths.map(() => data));

        await api.post("/v1/events", tick(0));
        await query(url, "select inturn.publish('tick', '1')");
        await arrivedEverywhere([0, 1]);

        const { id, key } = await api.post("/v1/keys", { name: "k", role: "viewer", scopes: ["events:read"] });
        await other.get("/v1/webhook-events", { key });
        await api.delete(`/v1/keys/${id}`);
        const rotated = await toAll((path) => api.post(`${path}/rotate-secret`, { overlap_hours: 0 }));
        await aSecond();
        expect((await other.request("GET", "/v1/webhook-events", undefined, { key })).status).toBe(401);
        await other.post("/v1/events", tick(2));
        await arrivedEverywhere([0, 1, 2]);
        for (const [at, path] of paths.entries()) {
          const { text, headers } = witness.at(path).at(-1);
          expect(new Webhook(rotated[at].secret).verify(text, headers).data).toBe(2);
        }

        // A slow, long backlog keeps every lane busy from its memory, so only the news can stop it.
        await toAll((path) => api.patch(path, { rate_limit: 5 }));
        await other.post("/v1/events/batch", { events: range(500).map((n) => tick(n + 3)) });
        for (const stop of [(path) => api.post(`${path}/pause`), (path) => api.delete(path)]) {
          const before = paths.map((path) => witness.at(path).length);
          await toAll((path) => api.post(`${path}/resume`));
          await expect.poll(() => paths.every((path, at) => witness.at(path).length > before[at])).toBe(true);
          await toAll(stop);
          const count = await aSecond().then(() => witness.arrivals.length);
          expect(await aSecond().then(() => witness.arrivals.length)).toBe(count);
        }
        expect(errorsOf(servers)).toEqual([]);
      },
    );
  }

  test("a publish follows an org's uid when another server deletes the org and makes it anew", async (context) => {
    const { expect } = context;
    const { servers } = await startServers(context, 2);
    const [{ api }, { api: other }] = servers;
    const options = { org: "acme", headers: { "idempotency-key": "same" } };
    const publish = (data: number) => other.request("POST", "/v1/events/batch", { events: [tick(data)] }, options);
    const feed = async () => (await api.get("/v1/webhook-events", { org: "acme" })).data.map((event) => event.data);

    for (const data of [1, 2]) {
      await api.put("/v1/orgs/acme", { name: "Acme" });
      const { status, body } = await publish(data);
      expect(status).toBe(202);
      expect((await publish(data)).body).toEqual(body);
      expect(await feed()).toEqual([data]);
      await api.delete("/v1/orgs/acme");
    }
    expect((await publish(3)).body.code).toBe("org_not_found");
    expect(errorsOf(servers)).toEqual([]);
  });

  test("each mail goes once, and retention is shared without a clash", async (context) => {
    const { expect } = context;
    let mails = 0;
    const smtp = new SMTPServer({
      disabledCommands: ["AUTH", "STARTTLS"],
      disableReverseLookup: true,
      onData: (stream, _, done) => stream.resume().on("end", () => done(void mails++)),
    });
    await once(smtp.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void smtp.close());
    const clock = new FakeClock();
    const smtpUrl = `smtp://127.0.0.1:${smtp.server.address().port}`;
    const { url, servers } = await startServers(context, 3, { clock, smtpUrl, mailFrom: "hooks@example.com" });
    const [{ api }] = servers;
    await api.put("/v1/orgs/default", { name: "Default", admin_emails: ["ops@example.com"], allow_private: true });
    const paths = await (await startWitness(context, async () => 410)).subscribe(api, url);
    for (const _ of range(3)) await api.post("/v1/events/batch", { events: range(500).map(tick) });

    const sent = () => query(url, "select from inturn.mail where due_at is null");
    await expect.poll(sent).toHaveLength(paths.length);
    clock.advance(31 * 86_400_000);
    const left =
      "select (select count(*) from inturn.events)::int + (select count(*) from inturn.delivery_runs)::int + count(*)::int as rows from inturn.deliveries";
    await expect.poll(() => query(url, left), { interval: 200 }).toEqual([{ rows: 0 }]);
    expect((await api.get("/v1/webhooks")).data.map((webhook) => webhook.backlog)).toEqual(paths.map(() => 0));
    expect(mails).toBe(paths.length);
    expect(errorsOf(servers)).toEqual([]);
  });
});

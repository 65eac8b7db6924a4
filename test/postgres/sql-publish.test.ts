import { randomUUID } from "node:crypto";
import { describe, test } from "vitest";
import { hasPostgres } from "../support/postgres.js";
import { connect, range, startServers, startWitness } from "./support.js";

async function setUp(context) {
  const { url, servers } = await startServers(context, 1);
  const [{ api, logs }] = servers;
  const witness = await startWitness(context);
  await api.post("/v1/webhooks", { url: witness.url, events: ["*"] });
  const delivered = (data: unknown[]) => context.expect.poll(() => witness.firstArrivals("/")).toEqual(data);
  return { url, api, logs, witness, delivered, db: await connect(context, url) };
}

const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);

describe.skipIf(!hasPostgres).concurrent("inturn.publish", () => {
  test("a commit is delivered, and a rollback never was", async (context) => {
    const { db, delivered, witness } = await setUp(context);
    await db.query("begin; select inturn.publish('tick', '0'); rollback");
    await db.query(`begin;
      select inturn.publish(type => 'order.paid', data => '1', org => 'default', object_type => 'order', object_id => '7', id => 'own');
      savepoint s; select inturn.publish('tick', '2'); rollback to s;
      select inturn.publish('tick', '3'); commit`);
    await delivered([1, 3]);
    context
      .expect(witness.arrivals.map(({ body }) => body))
      .toMatchObject([
        { id: "own", type: "order.paid", object: { type: "order", id: "7" }, sequence: 1 },
        { sequence: 2 },
      ]);
  });

  test("an erasure reaches what was committed just before it", async (context) => {
    const { url, servers } = await startServers(context, 1);
    const [{ api }] = servers;
    const db = await connect(context, url);
    await db.query(`select inturn.publish('tick', '1', object_type => 'user', object_id => n::text)
      from generate_series(1, 3000) as n`);
    const { id } = await api.post("/v1/erasures", { object: { type: "user", id: "3000" } });
    await context.expect.poll(() => api.get(`/v1/erasures/${id}`)).toMatchObject({ status: "done" });
    await context.expect
      .poll(async () => (await api.get("/v1/webhook-events?object_id=3000")).data)
      .toMatchObject([{ data: null }]);
  });

  test("it takes json, jsonb and text, also from a trigger, and keeps the text", async (context) => {
    const { db, api, delivered, witness } = await setUp(context);
    const exact = String.raw`{"z":9007199254740993,"a":1.10,"e":1e400,"s":"\u0000 \ud800 é😀"}`;
    await db.query(`
      create table orders (id int);
      create function announce() returns trigger language plpgsql as $$
        begin perform inturn.publish('order.made', to_jsonb(new)); return new; end $$;
      create trigger announce after insert on orders for each row execute function announce();
      insert into orders values (1), (2)`);
    for (const cast of ["", "::json", "::varchar"])
      await db.query(`select inturn.publish('tick', $1${cast})`, [` ${exact}\n`]);
    await delivered([{ id: 1 }, { id: 2 }, ...range(3).map(() => JSON.parse(exact))]);
    for (const text of [
      witness.arrivals[2].text,
      witness.arrivals[3].text,
      (await api.request("GET", "/v1/webhook-events")).text,
    ])
      context.expect(text).toContain(`"data":${exact}`);
  });

  test("a long transaction blocks nobody, and a feed reader that has gone ahead still gets its event", async (context) => {
    const { url, db, api, delivered } = await setUp(context);
    const slow = await connect(context, url);
    await slow.query("begin; select inturn.publish('tick', '\"slow\"')");
    await db.query("select inturn.publish('tick', '\"quick\"')");
    await api.post("/v1/events", { type: "tick", data: "http" });
    await delivered(["quick", "http"]);
    const lists = ["/v1/webhook-events?limit=50", "/v1/webhook-events?all_orgs=true"];
    const pages = await Promise.all(lists.map((list) => api.get(list)));

    await slow.query("commit");
    await api.post("/v1/events", { type: "tick", data: "last" });
    for (const [at, list] of lists.entries()) {
      const events = [...pages[at].data, ...(await api.get(`${list}&cursor=${pages[at].next_cursor}`)).data];
      context.expect(events.map((event) => event.data)).toEqual(["quick", "http", "slow", "last"]);
    }
    await delivered(["quick", "http", "slow", "last"]);
  });

  test("a change to the webhooks takes effect after what was committed before it", async (context) => {
    const { db, api, witness } = await setUp(context);
    const [{ id }] = (await api.get("/v1/webhooks")).data;
    await api.post(`/v1/webhooks/${id}/pause`);
    await db.query("select inturn.publish('tick', to_json(n)) from generate_series(1, 5000) as n");
    const [changed, added] = await Promise.all([
      api.patch(`/v1/webhooks/${id}`, { events: ["other"] }),
      api.post("/v1/webhooks", { url: witness.url, events: ["tick"] }),
    ]);
    await api.post("/v1/events", { type: "unwanted", data: 0 });
    context.expect(changed.backlog).toBe(5000);
    context.expect((await api.get(`/v1/webhooks/${added.id}/deliveries`)).data).toEqual([]);
  });

  test("a commit of more than one step's worth comes whole before a later publish", async (context) => {
    const { db, api } = await setUp(context);
    await api.post(`/v1/webhooks/${(await api.get("/v1/webhooks")).data[0].id}/pause`);
    await db.query("select inturn.publish('tick', to_json(n)) from generate_series(0, 2499) as n");
    await api.post("/v1/events", { type: "tick", data: 2500 });
    const data = [];
    for (let page = { has_more: true }, cursor = ""; page.has_more; cursor = `&cursor=${page.next_cursor}`) {
      page = await api.get(`/v1/webhook-events?type=tick&limit=1000${cursor}`);
      data.push(...page.data.map((event) => event.data));
    }
    context.expect(data).toEqual(range(2501));
  });

  test("bad input fails in the caller's transaction", async (context) => {
    const { db, api, delivered } = await setUp(context);
    const refused = (args: string, message: string) =>
      context.expect(db.query(`select inturn.publish(${args})`), args.slice(0, 60)).rejects.toThrow(message);
    await refused("'a b', '1'", "type must be");
    await refused("E'a\\n', '1'", "type must be");
    await refused("null, '1'", "type must be");
    await refused("'webhook.paused', '1'", "kept for notices");
    await refused("'a', '{'", "invalid input syntax for type json");
    await refused("'a', ''", "invalid input syntax for type json");
    await refused("'a', null", "must not be SQL null");
    await refused("'a', now()", "must be json, jsonb or JSON text");
    await refused("'a', to_json(repeat('x', 1048576))", "1 MiB");
    await refused(`'a', '${nested(129)}'`, "nested deeper");
    await refused("'a', '1', org => 'nobody'", "does not exist");
    await refused("'a', '1', object_id => '1'", "must be given together");
    await refused("'a', '1', id => 'a.b'", "id must be");
    await refused("'a', '1', idempotency_key => ''", "idempotency_key must be");
    await api.put("/v1/orgs/second", { name: "Second" });
    await refused("'a', '1'", "org is required");

    const atTheLimit = [nested(128), JSON.stringify(`\\"${"[".repeat(200)}`)];
    for (const data of atTheLimit) await db.query("select inturn.publish('a', $1, 'default')", [data]);
    await delivered(atTheLimit.map((data) => JSON.parse(data)));
  });

  test("what is found wrong later is kept and shown, and holds up nothing", async (context) => {
    const { expect } = context;
    const { db, api, delivered } = await setUp(context);
    await api.put("/v1/event-types/count", { schema: { type: "integer" } });
    await db.query(`
      select inturn.publish('count', '"many"');
      select inturn.publish('count', '1', idempotency_key => 'k', id => 'own');
      select inturn.publish('count', '2', idempotency_key => 'k');
      select inturn.publish('count', '3', id => 'own');
      select inturn.publish('count', '4')`);
    await delivered([1, 4]);
    const { data: rejected } = await api.get("/v1/rejected-events");
    expect(rejected.map(({ org, data, reason }) => [org, data, reason])).toEqual([
      ["default", "many", expect.stringContaining("integer")],
      ["default", 2, expect.stringContaining("another body")],
      ["default", 3, expect.stringContaining("another body")],
    ]);
    expect((await api.request("GET", "/metrics")).text).toContain("inturn_rejected_events 3");

    await api.put("/v1/event-types/count", { schema: true });
    await api.post(`/v1/rejected-events/${rejected[0].id}/retry`);
    await api.delete(`/v1/rejected-events/${rejected[1].id}`);
    await delivered([1, 4, "many"]);
    expect((await api.get("/v1/rejected-events")).data).toEqual([rejected[2]]);
  });

  test("rows that need a thread for their schema check keep their order", async (context) => {
    const { db, api, delivered } = await setUp(context);
    await api.put("/v1/event-types/text", { schema: { pattern: "^a" } });
    const texts = ["a", "a".repeat(600_000), "b".repeat(600_000), "aa"];
    await db.query("select inturn.publish('text', to_json(text)) from unnest($1::text[]) as text", [texts]);
    await delivered(texts.toSpliced(2, 1));
    context.expect((await api.get("/v1/rejected-events")).data).toHaveLength(1);
  });

  test("a retry is refused while its object has a later event, unless it is forced", async (context) => {
    const { expect } = context;
    const { db, api, delivered, logs } = await setUp(context);
    await api.put("/v1/event-types/order.paid", { schema: false });
    await db.query(`
      select inturn.publish('order.made', '"made"', null, 'order', '1');
      select inturn.publish('order.paid', '"secret 1"', null, 'order', '1', id => 'paid-1');
      select inturn.publish('order.shipped', '"shipped"', null, 'order', '1');
      select inturn.publish('order.made', '"made"', null, 'order', '2');
      select inturn.publish('order.paid', to_json(n), null, 'order', '2') from generate_series(1, 3) as n;
      select inturn.publish('cart.made', '"cart"', null, 'cart', '2')`);
    const before = ["made", "shipped", "made", "cart"];
    await delivered(before);
    const { data: rejected } = await api.get("/v1/rejected-events");
    expect(rejected.map(({ event_id }) => event_id)).toEqual(["paid-1", null, null, null]);
    expect(logs.filter((line) => line.rejected_event)).toMatchObject(
      rejected.map(({ id, event_id }) => ({ level: "warn", rejected_event: id, event_id, type: "order.paid" })),
    );
    expect(JSON.stringify(logs)).not.toContain("secret 1");

    const retry = (at: number, body?: object) =>
      api.request("POST", `/v1/rejected-events/${rejected[at].id}/retry`, body);
    // A second rejection leaves it in its first place.
    await retry(0, { force: true });
    await expect.poll(() => logs.filter((line) => line.event_id === "paid-1")).toHaveLength(2);
    await api.put("/v1/event-types/order.paid", { schema: true });
    expect(await retry(0)).toMatchObject({ status: 409, body: { detail: expect.stringContaining("force") } });

    // An object's rejected events can be retried in their order, and in no other.
    expect((await retry(1)).status).toBe(204);
    await delivered([...before, 1]);
    expect((await retry(3)).status).toBe(204);
    await delivered([...before, 1, 3]);
    expect((await retry(2)).status).toBe(409);
    expect((await retry(0, { force: true })).status).toBe(204);
    await delivered([...before, 1, 3, "secret 1"]);
  });

  test("a prepared transaction is delivered once it commits", async (context) => {
    const { db, delivered } = await setUp(context);
    await db.query("begin; select inturn.publish('tick', '0'); prepare transaction 'two-phase'");
    await db.query("select inturn.publish('tick', '1')");
    await delivered([1]);
    await db.query("commit prepared 'two-phase'");
    await delivered([1, 0]);
  });

  test("ensure_org needs its own right, commits with its caller, and leaves an existing org alone", async (context) => {
    const { expect } = context;
    const { url, db, api } = await setUp(context);
    const role = `app_${randomUUID().slice(0, 8)}`;
    await db.query(`create role ${role}; grant execute on function inturn.publish to ${role}; set role ${role}`);
    await expect(db.query("select inturn.ensure_org('acme', 'Acme')")).rejects.toThrow("permission denied");
    await db.query(`reset role; grant execute on function inturn.ensure_org to ${role}; set role ${role}`);
    for (const args of ["' a', 'A'", "'é', 'A'", "null, 'A'", "'a', ''", "'a', null"])
      await expect(db.query(`select inturn.ensure_org(${args})`)).rejects.toThrow("must be 1 to 255");
    for (const [uid, end] of Object.entries({ gone: "rollback", acme: "commit" }))
      await db.query(
        `begin; select inturn.ensure_org('${uid}', 'Acme'), inturn.publish('made', '1', '${uid}'); ${end}`,
      );
    await expect.poll(async () => (await api.get("/v1/webhook-events", { org: "acme" })).data).toHaveLength(1);
    expect((await api.get("/v1/audit-log", { org: "acme" })).data).toMatchObject([{ action: "org.created" }]);

    // Either of these would wait for the other's transaction, and so for ever, if ensure_org took or needed a lock.
    const other = await connect(context, url);
    await db.query("begin; select inturn.ensure_org('acme', 'Another name')");
    await other.query("begin; update inturn.orgs set clock = clock where uid = 'acme'");
    await db.query("select inturn.ensure_org('acme', 'Another name'); commit");
    await other.query("commit");
    expect((await api.get("/v1/orgs")).data.slice(1)).toMatchObject([
      { uid: "acme", name: "Acme", allow_private: false },
    ]);
  });

  test("its idempotency keys are those of HTTP", async (context) => {
    const { db, api, delivered, witness } = await setUp(context);
    const overHttp = (n: number) =>
      api.post("/v1/events", { type: "tick", data: [n] }, { headers: { "idempotency-key": `k${n}` } });
    const inSql = (n: number) =>
      db.query("select inturn.publish('tick', $1, idempotency_key => $2)", [`[ ${n} ]`, `k${n}`]);
    await overHttp(1);
    await inSql(1);
    await inSql(2);
    const repeat = await overHttp(2);
    await overHttp(3);
    await delivered([[1], [2], [3]]);
    context.expect(witness.arrivals[1].body.id).toBe(repeat.id);
    context.expect((await api.get("/v1/rejected-events")).data).toEqual([]);
  });

  test("a role needs the right to call it, and gets nothing else by that", async (context) => {
    const { expect } = context;
    const { db, delivered } = await setUp(context);
    const role = `app_${randomUUID().slice(0, 8)}`;
    await db.query(`create role ${role}`);
    await db.query(`set role ${role}`);
    await expect(db.query("select inturn.publish('tick', '0')")).rejects.toThrow("permission denied");
    await db.query(`reset role; grant execute on function inturn.publish to ${role}; set role ${role}`);
    await db.query("create temporary table outbox (id int); select inturn.publish('tick', '1')");
    await delivered([1]);
    for (const table of ["outbox", "events", "webhooks", "keys"])
      await expect(db.query(`select from inturn.${table}`)).rejects.toThrow("permission denied");
  });
});

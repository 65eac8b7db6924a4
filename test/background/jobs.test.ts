import { describe, expect, test } from "vitest";
import { heldReply, LONG_AGO, range, sequences, shareEngine } from "../delivery/engine-support.js";
import { STORES } from "../support/test-server.js";

const LONG = 2200;
const MARKER = "marker-7f3a";

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { createHook, count } = engine;
  const jobsDone = () => expect.poll(() => count("@jobs where finished_at is null")).toBe(0);

  test("a long skip, replay and delete go on in steps through restarts, beside publishing", async () => {
    const hook = await createHook();
    await hook.post("pause");
    await hook.publish(LONG);
    expect((await hook.post("resume", { skip_backlog: true })).backlog).toBeGreaterThan(0);
    await engine.server.restart();
    await hook.publish(1);
    expect(sequences(await hook.sink.take(1))).toEqual([LONG + 1]);

    await hook.post("pause");
    const job = await hook.post("replay", { since: LONG_AGO, status: "skipped" });
    expect(job.status).toBe("running");
    await engine.server.restart();
    await hook.publish(1);
    await expect.poll(() => hook.api.get(`/v1/jobs/${job.id}`)).toMatchObject({ status: "done", processed: LONG });
    await hook.post("resume");
    expect(sequences(await hook.sink.take(LONG + 1)).filter((sequence) => sequence <= LONG)).toEqual(range(LONG));

    await engine.server.api.delete(`/v1/orgs/${hook.org.uid}`);
    await engine.server.restart();
    await jobsDone();
    for (const table of ["deliveries", "delivery_runs", "events", "event_index"])
      expect(await count(`@${table}`), table).toBe(0);
  }, 120_000);

  test("an event says how many of its webhooks have since been deleted", async () => {
    const stays = await createHook();
    const goes = await createHook({}, undefined, stays.org);
    const [{ id }] = await stays.publish(1);
    const read = () => stays.api.get(`/v1/webhook-events/${id}/deliveries`);
    for (const hook of [stays, goes]) await hook.attempted(1);
    expect(await read()).toMatchObject({ data: [{}, {}], deleted_webhooks: 0 });
    await goes.api.delete(goes.path);
    expect(await read()).toMatchObject({ data: [{ webhook_id: stays.id }], deleted_webhooks: 1 });
    await stays.api.delete(stays.path);
    expect(await read()).toMatchObject({ data: [], has_more: false, deleted_webhooks: 2 });
  });

  test("a deleted org's attempts leave the totals, and its stored answers go with it", async () => {
    const totals = async (range = "30d") =>
      (await engine.server.api.get(`/v1/stats?all_orgs=true&range=${range}`)).totals;
    const [stays, goes] = [await createHook(), await createHook()];
    const withKey = { headers: { "idempotency-key": "k" } };
    for (const hook of [stays, goes]) {
      await hook.api.post("/v1/events", { type: "tick", data: 1 }, withKey);
      const [{ id }] = await hook.attempted(1);
      await hook.api.post(`${hook.path}/rotate-secret`, {}, withKey);
      await hook.api.post(`${hook.path}/deliveries/${id}/redeliver`, {}, withKey);
      await hook.attempted(2);
    }
    expect(await totals()).toMatchObject({ succeeded: 4 });
    expect(await count("@idempotency")).toBe(6);
    // This attempt is still counted in memory only.
    await goes.publish(1);
    await goes.attempted(3);

    await engine.server.api.delete(`/v1/orgs/${goes.org.uid}`);
    await jobsDone();
    for (const range of ["1h", "24h", "30d"])
      expect(await totals(range)).toEqual((await stays.api.get(`/v1/stats?range=${range}`)).totals);
    expect([await count("@idempotency"), await count("@stats where subject <> 0")]).toEqual([3, 6]);
  });

  test.each(["object", "event_ids"])("after an erasure by %s, the payload is in no answer and no table", async (by) => {
    const held = heldReply();
    const echo = { status: 200, body: MARKER };
    const hook = await createHook({}, ({ body }) =>
      body.sequence === 2 ? held.reply : body.sequence === 1 ? echo : 204,
    );
    const object = { type: "user", id: "u1" };
    const events = await hook.publish(range(130).map(() => ({ object, data: { name: MARKER } })));
    await hook.publish([{ object: { type: "card", id: "u1" }, data: "kept" }]);
    await hook.sink.take(2);
    const [first] = await hook.log();
    await hook.api.post(`${hook.path}/deliveries/${first.id}/redeliver`, {}, { headers: { "idempotency-key": "k" } });

    async function tablesWithMarker() {
      const tables = await engine.select(
        store === "sqlite"
          ? "select name from sqlite_schema where type = 'table'"
          : "select tablename as name from pg_tables where schemaname = 'inturn'",
      );
      const found = [];
      for (const { name } of tables)
        if (JSON.stringify(await engine.select(`select * from @${name}`)).includes(MARKER)) found.push(name);
      return found;
    }
    expect(await tablesWithMarker()).toEqual(expect.arrayContaining(["events", "deliveries"]));

    const subject = by === "object" ? { object } : { event_ids: events.map((event) => event.id) };
    const { id } = await hook.api.post("/v1/erasures", subject);
    await expect.poll(() => hook.api.get(`/v1/erasures/${id}`)).toMatchObject({ status: "done", processed: 130 });
    held.give(echo);
    expect((await hook.sink.next()).body.data).toBe("kept");
    await hook.attempted(3);
    expect(await hook.post("replay", { since: LONG_AGO, status: "skipped" })).toMatchObject({ processed: 0 });

    for (const path of ["/v1/webhook-events?limit=1000", `${hook.path}/deliveries?limit=1000`, `${hook.path}/queue`])
      expect(JSON.stringify(await hook.api.get(path))).not.toContain(MARKER);
    expect(await tablesWithMarker()).toEqual([]);
  });
});

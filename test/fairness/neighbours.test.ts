import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { eventually, heldReply, LONG_AGO, MINUTE, range, sequences, shareEngine } from "../delivery/engine-support.js";
import { query } from "../support/postgres.js";
import { STORES } from "../support/test-server.js";

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { createHook, count, clock } = engine;

  async function change(text: string) {
    const { databaseUrl, dataDir } = engine.server.settings;
    if (databaseUrl) await query(databaseUrl, text.replaceAll("@", "inturn."));
    else new Sqlite(join(dataDir, "inturn.db"), { timeout: 10_000 }).exec(text.replaceAll("@", "")).close();
  }

  /** Publishes, receives, and reads the recorded attempt, in an org of its own. */
  const serveQuietOrg = () => engine.passWitness();

  async function addPausedWebhooks(hook, number: number, events = ["*"]) {
    const add = async () => {
      const { id } = await hook.api.post("/v1/webhooks", { url: hook.sink.url, events });
      await hook.api.post(`/v1/webhooks/${id}/pause`);
    };
    await Promise.all(range(number).map(add));
  }

  async function ownKey(hook) {
    const { key } = await hook.api.post("/v1/keys", { name: "own", role: "admin", scopes: ["webhooks:manage"] });
    return key;
  }

  test("a wide batch is fanned out in steps and through a restart, to the webhooks that wanted it at the 202", async () => {
    const [gone, quiet] = [await createHook({}, () => 410), await createHook()];
    const changed = await createHook({}, undefined, gone.org);
    await addPausedWebhooks(gone, 150);
    await gone.publish(1000);
    await quiet.publish(1);
    await quiet.sink.next();
    const [{ deliveries }] = await engine.select("select cast(sum(backlog) as integer) as deliveries from @queues");
    expect(deliveries).toBeLessThan(151_000);

    await engine.server.restart();
    await Promise.all([changed.patch({ events: ["other"] }), changed.publish([{ type: "other.later" }])]);
    expect(await count("@orgs where fan_out_from is not null")).toBe(0);
    await changed.publish([{ type: "other" }]);
    const received = await changed.sink.take(1001);
    expect(sequences(received)).toEqual(range(1001));
    expect(received.slice(0, 1000).map(({ body }) => body.type)).toEqual(Array(1000).fill("tick"));
    expect(await gone.read()).toMatchObject({ status: "disabled", backlog: 1000 });
    const paused = (await gone.api.get("/v1/webhooks?status=paused&limit=1000")).data;
    expect(paused.map(({ backlog }) => backlog)).toEqual(Array(150).fill(1002));
  }, 120_000);

  test.runIf(store === "postgres")("a locked org holds up no other, and goes on in order afterwards", async () => {
    const held = heldReply();
    const locked = await createHook({}, () => held.reply);
    await locked.publish(1);
    await locked.sink.next();
    const client = new pg.Client(engine.server.settings.databaseUrl);
    await client.connect();
    onTestFinished(() => client.end());
    await client.query(`begin; select from inturn.orgs where uid = '${locked.org.uid}' for update`);
    held.give(204);
    let answered = 0;
    const calls = [
      ...range(20).map(() => locked.publish(1)),
      ...range(20).map(() => locked.patch({ description: "x" })),
    ];
    for (const call of calls) void call.then(() => answered++);

    await serveQuietOrg();
    await engine.server.api.get("/metrics");
    expect(answered).toBe(0);
    await client.query("commit");
    await Promise.all(calls);
    expect(sequences(await locked.sink.take(20))).toEqual(range(20, 2));
  });

  test("a webhook whose attempts cannot be recorded is reported, and stops no other", async () => {
    const held = heldReply();
    const damaged = await createHook({}, () => held.reply);
    const sibling = await createHook({}, () => held.reply, damaged.org);
    await damaged.publish(1);
    await Promise.all([damaged.sink.next(), sibling.sink.next()]);
    const ofDamaged = `where webhook_id = (select id from @webhooks where public_id = '${damaged.id}')`;
    await change(`update @deliveries set log = 'damaged' ${ofDamaged}`);
    held.give(500);

    await sibling.until({ consecutive_failures: 1 });
    await serveQuietOrg();
    await eventually(() => expect(engine.server.logs.filter(({ level }) => level === "error")).toHaveLength(1));
    await change(`update @deliveries set log = null ${ofDamaged}`);
    await damaged.until({ consecutive_failures: 1 });
    expect(damaged.sink.received).toHaveLength(1);
    engine.server.logs.length = 0;
  });

  test("an org's key gets 429 past 64 waiting calls, and other orgs do not", async () => {
    const [hook, other] = [await createHook(), await createHook()];
    const [key, otherKey] = [await ownKey(hook), await ownKey(other)];
    const headers = { authorization: `Bearer ${key}`, expect: "100-continue", "content-length": 2 };
    const hanging = range(64).map(() =>
      request(`${engine.server.url}${hook.path}/pause`, { method: "POST", agent: false, headers }).on(
        "error",
        () => {},
      ),
    );
    onTestFinished(() => void hanging.map((each) => each.destroy()));
    await Promise.all(hanging.map((each) => once(each, "continue")));
    const ask = (key: string) => engine.server.api.request("GET", "/v1/me", undefined, { key });
    await expect.poll(async () => (await ask(key)).body.detail).toContain("64 calls");
    expect((await ask(otherKey)).status).toBe(200);
    for (const each of hanging) each.destroy();
    await expect.poll(async () => (await ask(key)).status).toBe(200);
  });

  test("an org's key gets 429 past 20 running jobs, and an operator does not", async () => {
    const hook = await createHook();
    await hook.post("pause");
    await hook.publish(10_000);
    const own = hook.api.as({ key: await ownKey(hook) });
    const replay = (api) => api.request("POST", `${hook.path}/replay`, { since: LONG_AGO, status: "all" });
    const answers = await Promise.all(range(60).map(() => replay(own)));
    const refused = answers.filter(({ status }) => status !== 202);
    expect(answers.length - refused.length).toBeGreaterThanOrEqual(20);
    expect(refused[0]).toMatchObject({ status: 429, body: { detail: expect.stringContaining("20 jobs") } });
    const ofOperator = await Promise.all(range(10).map(() => replay(hook.api)));
    expect(new Set(ofOperator.map(({ status }) => status))).toEqual(new Set([202]));
  });

  test("a job that fails again and again ends as failed, and the org's other jobs go on", async () => {
    const hook = await createHook();
    await hook.post("pause");
    await hook.publish(1200);
    const { id } = await hook.post("replay", { since: LONG_AGO, status: "all" });
    await expect.poll(() => hook.api.get(`/v1/jobs/${id}`)).toMatchObject({ status: "done" });
    await change(`update @jobs set state = 'damaged', finished_at = null where public_id = '${id}'`);
    await hook.post("resume", { skip_backlog: true });
    await eventually(async () => {
      clock.advance(1000);
      expect(await hook.api.get(`/v1/jobs/${id}`)).toMatchObject({ status: "failed" });
    });
    await hook.until({ backlog: 0 });
    expect(engine.server.logs.splice(0)).toContainEqual(expect.objectContaining({ level: "error", job_id: id }));
  });

  test("a kind of notice comes ten times a minute, and then once with a count of the rest", async () => {
    const hook = await createHook({}, () => 410);
    await hook.publish(1);
    for (const times of range(25)) {
      await hook.attempted(times);
      if (times < 25) await hook.post("resume");
    }
    const counts = async () => (await hook.notices()).map(({ data }) => data.suppressed);
    expect(await counts()).toEqual(Array(10).fill(0));
    clock.advance(MINUTE + 1000);
    await expect.poll(counts).toEqual([...Array(10).fill(0), 14]);
  });

  test("notices with many recipients are held once the org has had its deliveries for the minute", async () => {
    const hook = await createHook({}, () => 410);
    await addPausedWebhooks(hook, 499, ["webhook.*"]);
    for (const _ of range(24)) await hook.api.post("/v1/webhooks", { url: hook.sink.url, events: ["*"] });
    await hook.publish(1);
    await expect.poll(async () => (await hook.api.get("/v1/stats")).webhooks.disabled).toBe(25);
    expect(await hook.notices()).toHaveLength(20);
    clock.advance(MINUTE + 1000);
    await expect.poll(hook.notices).toHaveLength(25);
  });
});

// Noise that comes with the events that are published to an org.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { query } from "../../test/support/postgres.js";
import { createNoisyOrg, drained, NOISY_TYPE, type Noise } from "./scene.js";

export const wideBatch: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  await org.addWebhooks(1000);
  return () => org.publish(scene.run.scaled(1000)).then(() => drained(scene.run));
};

export const fullBatches: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  await org.addWebhooks(1);
  return () => org.publish(15 * scene.run.scaled(10), "x".repeat(1_000_000)).then(() => drained(scene.run));
};

export const sqlBacklog: Noise = async (scene) => {
  const { run, databaseUrl } = scene;
  if (!databaseUrl) return undefined;
  const org = await createNoisyOrg(scene);
  await org.addWebhooks(1, {}, { batch: { max_events: 100 } });
  const count = run.scaled(60_000);
  return async () => {
    const publishAll = `select inturn.publish($1, json_build_object('n', n), $2) from generate_series(0, $3) as n`;
    await query(databaseUrl, publishAll, [NOISY_TYPE, org.uid, count - 1]);
    await org.operator.post("/v1/events", { type: NOISY_TYPE, data: { n: count } });
    // A SQL publish has no answer, so ids and times come from the feed.
    for (let cursor = "", more = true; more; ) {
      const page = await org.operator.get(`/v1/webhook-events?limit=1000${cursor}`);
      run.ledger.acknowledge(org.stream, page.data);
      [cursor, more] = [`&cursor=${page.next_cursor}`, page.has_more];
    }
    if (org.stream.length !== count + 1) throw new Error(`The feed has ${org.stream.length} of ${count + 1} events.`);
    await drained(run);
  };
};

export const lockedOrg: Noise = async (scene) => {
  if (!scene.databaseUrl) return undefined;
  const org = await createNoisyOrg(scene);
  const paths = await org.addWebhooks(20, { answerAfterMs: 5 });
  const client = new pg.Client(scene.databaseUrl);
  await client.connect();
  scene.run.defer(() => client.end());
  return async () => {
    await org.publish(150);
    await client.query("begin; select from inturn.orgs where uid = 'noisy' for update");
    const waiting = [org.publish(50), ...paths.map((path) => org.own.patch(path, { description: "Locked" }))];
    await sleep(3000);
    await client.query("commit");
    await Promise.all(waiting);
    await drained(scene.run);
  };
};

export const largeEvents: Noise = async (scene) => {
  const orgs = [await createNoisyOrg(scene), await createNoisyOrg(scene, "noisy too")];
  for (const org of orgs) await org.addWebhooks(500, { answerAfterMs: 1000 });
  const publish = (org: (typeof orgs)[number]) => org.publish(scene.run.scaled(6), "x".repeat(40_000));
  return () => Promise.all(orgs.map(publish)).then(() => drained(scene.run));
};

export const largeSchema: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  await org.addWebhooks(1);
  const field = (n: number) => [`field_${n}`, { type: "string", pattern: `^[a-z]{${n % 9}}\\d*$`, maxLength: n }];
  const schema = { type: "object", properties: Object.fromEntries(Array.from({ length: 6000 }, (_, n) => field(n))) };
  return async () => {
    for (let round = 0; round < scene.run.scaled(5); round++) {
      await scene.server.api.put(`/v1/event-types/${NOISY_TYPE}`, { schema: { ...schema, title: `Round ${round}` } });
      await org.publish(100);
      await scene.server.api.put(`/v1/event-types/noisy.other${round}`, { schema: { type: "object" } });
      await org.publish(100);
    }
    await drained(scene.run);
  };
};

// Noise that costs computing rather than rows: templates, schemas and filters.
import assert from "node:assert/strict";
import { inParallel } from "../../bench/concurrency.js";
import { startSink } from "../../bench/traffic/sink.js";
import { HOSTILE_TEMPLATES } from "../../test/support/hostile-templates.js";
import { until } from "../drill.js";
import { createNoisyOrg, drained, keepCalling, NOISY_TYPE, type Noise } from "./scene.js";

const times = <Item>(length: number, make: (at: number) => Item) => Array.from({ length }, (_, at) => make(at));

/** Their attempts all fail. Once the templates are removed, every event must still arrive. */
export const hostileTemplates: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const paths: string[] = [];
  for (const body of Object.values(HOSTILE_TEMPLATES))
    paths.push(...(await org.addWebhooks(10, {}, { template: { body }, retry_schedule: Array(8).fill("1s") })));
  const bodies = Object.values(HOSTILE_TEMPLATES);
  const preview = (turn: number) =>
    org.own.request("POST", "/v1/template-previews", { template: { body: bodies[turn % bodies.length] } });
  return async () => {
    await org.publish(3);
    await keepCalling(scene.run.scaled(5), 10, preview);
    await until("a failed attempt", async () => (await org.operator.get("/v1/webhooks?failing=true")).data.length > 0);
    await inParallel(paths.length, 16, async (at) => {
      await org.operator.patch(paths[at] as string, { template: null });
      await org.operator.post(`${paths[at]}/resume`);
    });
    await drained(scene.run);
  };
};

/** Each takes long to parse, and differs from the others, so that none is remembered for long. */
export const longTemplates: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const sink = await startSink();
  scene.run.defer(sink.close);
  const path = `/v1/webhooks/${(await org.own.post("/v1/webhooks", { url: sink.url, events: [NOISY_TYPE] })).id}`;
  const change = (turn: number) => {
    const template = { body: `"${turn}${"{{a and a and a and a and a and a|abs}}".repeat(400)}"` };
    return Promise.all([org.own.request("PATCH", path, { template }), org.own.request("POST", `${path}/test`)]);
  };
  return () => keepCalling(scene.run.scaled(3), 50, change);
};

export const costlySchema: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const schema = { uniqueItems: true, pattern: "^(a+)+$" };
  await scene.server.api.put("/v1/event-types/noisy.checked", { schema });
  const items = JSON.stringify({ type: "noisy.checked", data: times(80_000, (a) => ({ a })) });
  return async () => {
    const endless = org.operator.request("POST", "/v1/events", { type: "noisy.checked", data: `${"a".repeat(60)}!` });
    await inParallel(scene.run.scaled(16), 4, () => org.operator.post("/v1/events", items));
    assert.equal((await endless).status, 422);
  };
};

/** Every condition but the last holds, so all are looked at and nothing is sent. Each change makes them be read again. */
export const costlyFilters: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const conditions = times(48, (at) => [`data.list.${at}`, { $ne: -1 }]);
  const filter = Object.fromEntries([
    ...conditions,
    ["data.list", { $in: times(300, (at) => 99 - at) }],
    ["data.no", 1],
  ]);
  const fields = { url: "http://127.0.0.1:1/unused", events: [NOISY_TYPE], filter };
  let id = "";
  await inParallel(1000, 16, async () => ({ id } = await org.operator.post("/v1/webhooks", fields)));
  const event = (length: number) => ({ type: NOISY_TYPE, data: { list: times(length, (at) => at) } });
  return async () => {
    for (let round = 0; round < scene.run.scaled(5); round++) {
      await org.operator.post("/v1/events/batch", { events: [event(150_000), ...times(100, () => event(100))] });
      await org.own.patch(`/v1/webhooks/${id}`, { description: `Round ${round}` });
    }
  };
};

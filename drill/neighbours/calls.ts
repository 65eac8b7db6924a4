// Noise that an org makes with its own key and receivers.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { inParallel } from "../../bench/concurrency.js";
import { until } from "../drill.js";
import { connectRaw } from "../raw-client.js";
import { startReceiver } from "../receiver.js";
import { createNoisyOrg, drained, keepCalling, NOISY_TYPE, type Noise } from "./scene.js";

const EVERYTHING = { since: "2020-01-01", status: "all" };

type Api = Awaited<ReturnType<typeof createNoisyOrg>>["own"];

/** Past its limits an org may be refused, but never in another way. */
async function ask(api: Api, ...request: Parameters<Api["request"]>) {
  const answer = await api.request(...request);
  assert(answer.status < 300 || answer.status === 429, `${request[1]} answered ${answer.status}: ${answer.text}`);
  return answer;
}

export const feedPolls: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const filtered = { url: "http://127.0.0.1:1/", events: ["*"], filter: { "data.filler": "no such" } };
  const { id } = await org.own.post("/v1/webhooks", filtered);
  await org.publish(5000, "x".repeat(1000));
  const headers = { authorization: `Bearer ${org.key}` };
  const poll = () =>
    fetch(`${scene.server.url}/v1/webhook-events?webhook_id=${id}`, { headers, signal: AbortSignal.timeout(500) })
      .then((response) => response.text())
      .catch(() => {});
  return () => keepCalling(scene.run.scaled(10), 50, poll);
};

export const sameReplay: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const [path] = await org.addWebhooks(1, {}, { batch: { max_events: 100 } });
  await org.publish(20_000);
  await drained(scene.run);
  return async () => {
    const jobs: string[] = [];
    await keepCalling(scene.run.scaled(3), 100, async () => {
      jobs.push((await ask(org.own, "POST", `${path}/replay`, EVERYTHING)).body.id);
    });
    for (const id of jobs.filter(Boolean))
      await until("a replay", async () => (await org.operator.get(`/v1/jobs/${id}`)).status === "done");
  };
};

export const controlLoop: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const [path] = await org.addWebhooks(1, {}, { batch: { max_events: 100 } });
  await org.publish(20_000);
  await drained(scene.run);
  const actions = [["replay", EVERYTHING], ["resume"], ["pause"], ["resume", { skip_backlog: true }]] as const;
  return () =>
    keepCalling(scene.run.scaled(10), 100, (turn) => {
      const [action, body] = actions[turn % actions.length] ?? [];
      return ask(org.own, "POST", `${path}/${action}`, body);
    });
};

export const largeAnswers: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const [path] = (await org.addWebhooks(1, { body: "\u0001".repeat(4096) })) as [string];
  const sent = () => until("the backlog", async () => (await org.operator.get(path)).backlog === 0);
  return async () => {
    await org.publish(1000);
    for (let round = 0; round < 5; round++) {
      await sent();
      const { id } = await org.own.post(`${path}/replay`, EVERYTHING);
      await until("a replay", async () => (await org.operator.get(`/v1/jobs/${id}`)).status === "done");
    }
    await sent();
    await inParallel(scene.run.scaled(60), 6, () => ask(org.own, "GET", `${path}/deliveries?limit=1000`));
  };
};

export const untakenAnswers: Noise = async (scene) => {
  const orgs: string[] = [];
  for (let number = 0; number < 6; number++) {
    const org = await createNoisyOrg(scene, `noisy ${number}`);
    await org.publish(8, "x".repeat(1_000_000));
    orgs.push(org.key);
  }
  return () =>
    keepCalling(scene.run.scaled(5), 100, async (turn) => {
      const head = `GET /v1/webhook-events HTTP/1.1\r\nhost: drill\r\nauthorization: Bearer ${orgs[turn % 6]}\r\n\r\n`;
      connectRaw(scene.run, scene.server.url).pause().write(head);
    });
};

export const noticeStorm: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  const { url } = await startReceiver(scene.run, { refuses: () => true });
  const register = async (fields: object) =>
    `/v1/webhooks/${(await org.operator.post("/v1/webhooks", { url, ...fields })).id}`;
  await inParallel(500, 16, async () => org.operator.post(`${await register({ events: ["webhook.*"] })}/pause`));
  const failing = await register({ events: [NOISY_TYPE], retry_schedule: "1ms" });
  return async () => {
    const seconds = scene.run.scaled(10);
    await org.publish(10);
    await keepCalling(seconds, 50, () => ask(org.own, "POST", `${failing}/resume`));
    await sleep(200);
    const { backlog } = await org.operator.get("/v1/stats");
    // Three kinds of notice arise, each ten times a minute, for 500 webhooks.
    assert(backlog <= 3 * 10 * 500 * Math.ceil((seconds + 5) / 60) + 10, `Notices made ${backlog} deliveries.`);
  };
};

export const manyRetries: Noise = async (scene) => {
  const org = await createNoisyOrg(scene);
  // One success in five keeps the webhook from being probed, so the other four all become retries.
  let isMended = false;
  const refuses = ({ sequence }: { sequence: number }) => !isMended && sequence % 5 > 0;
  // The ledger expects order, which this webhook does not ask for. Its backlog shows that nothing is lost.
  const { url } = await startReceiver({ defer: scene.run.defer, ledger: { receive() {} } }, { refuses });
  const fields = { url, events: [NOISY_TYPE], ordering: "none", max_in_flight: 2, retry_schedule: "1h" };
  const path = `/v1/webhooks/${(await org.own.post("/v1/webhooks", fields)).id}`;
  const count = 5 * scene.run.scaled(2000);
  const backlogFalls = (to: number) => until("the backlog", async () => (await org.operator.get(path)).backlog <= to);
  return async () => {
    await org.publish(count);
    await backlogFalls(count * 0.8);
    isMended = true;
    await org.own.post(`${path}/resume`);
    await backlogFalls(0);
  };
};

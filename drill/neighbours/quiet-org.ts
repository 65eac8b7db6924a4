// The org whose service is timed. It is a process of its own, so that the noisy org's traffic cannot delay its clock.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { percentile } from "../../bench/statistics.js";
import { apiAt } from "../../test/support/api.js";
import { until } from "../drill.js";

const TICK_MS = 25;
const WARM_UP_TICKS = 240;
const LARGE_DATA = "x".repeat(1_000_000);
/** More than one step of a job skips. */
const SKIPPED_BACKLOG = 600;

/** For each kind of service, its p99 in milliseconds. */
export type QuietReport = Record<string, number>;

const operator = apiAt(process.argv[2] as string).as({ org: "quiet" });
const times = new Map<string, number[]>();
function note(kind: string, since: number) {
  times.set(kind, (times.get(kind) ?? []).concat(performance.now() - since));
}

const sentAt = new Map<number, number>();
const receiver = createServer(async (request, response) => {
  const n = Number(/"n":(\d+)/.exec((await buffer(request)).toString("latin1", 0, 500))?.[1]);
  if (sentAt.has(n)) note(request.url?.slice(1) ?? "", sentAt.get(n) ?? 0);
  sentAt.delete(n);
  response.writeHead(204).end();
});
await once(receiver.listen(0, "127.0.0.1"), "listening");

await operator.put("/v1/orgs/quiet", { name: "Quiet", allow_private: true });
const { key } = await operator.post("/v1/keys", { name: "quiet", role: "admin", scopes: ["webhooks:manage"] });
const own = operator.as({ key });
async function register(kind: string) {
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/${kind}`;
  return `/v1/webhooks/${(await own.post("/v1/webhooks", { url, events: [`quiet.${kind}`] })).id}`;
}
const [plain, skipping] = [await register("deliveries"), await register("jobs"), await register("large")];

let published = 0;
async function publish(kind: string, filler = "") {
  const [n, startedAt] = [published++, performance.now()];
  sentAt.set(n, startedAt);
  await operator.post("/v1/events", { type: `quiet.${kind}`, data: { n, filler } });
  note("publishes", startedAt);
}

async function read(api: typeof own, path: string) {
  const startedAt = performance.now();
  await api.get(path);
  note("reads", startedAt);
}

/** The webhook sends nothing until its job is done, so the delivery that follows times that. */
async function skipBacklog() {
  await own.post(`${skipping}/pause`);
  await operator.post("/v1/events/batch", { events: Array(SKIPPED_BACKLOG).fill({ type: "quiet.jobs", data: {} }) });
  await own.post(`${skipping}/resume`, { skip_backlog: true });
  const n = published;
  await publish("jobs");
  await until("the delivery after a skip", () => !sentAt.has(n));
}

let skips = Promise.resolve();
async function act(tick: number) {
  const calls = [publish("deliveries")];
  if (tick % 2 === 0) calls.push(read(own, tick % 4 ? `${plain}/deliveries?limit=10` : "/v1/webhook-events?limit=10"));
  if (tick % 20 === 10) calls.push(read(operator, "/metrics"));
  if (tick % 40 === 20) calls.push(publish("large", LARGE_DATA));
  if (tick % 80 === 30) skips = skips.then(skipBacklog);
  await Promise.all(calls);
}

// Untimed, since a new server is slow until it has started its threads, opened its connections and compiled its code.
for (let tick = 0; tick < WARM_UP_TICKS; tick += 4) await Promise.all([0, 1, 2, 3].map((more) => act(tick + more)));
await skips;
await until("the first deliveries", () => sentAt.size === 0);
times.clear();

const over = new AbortController();
process.once("message", () => over.abort());
process.send?.("ready");
const acts: Promise<void>[] = [];
// Calls do not wait for each other, or a stall would be counted only once.
for (let tick = 0; !over.signal.aborted; tick++, await sleep(TICK_MS)) acts.push(act(tick));
await Promise.all([...acts, skips]);
await until("the quiet org's last deliveries", () => sentAt.size === 0);
const report = Object.fromEntries([...times].map(([kind, all]) => [kind, Math.round(percentile(all, 0.99))]));
process.send?.(report, () => process.exit(0));

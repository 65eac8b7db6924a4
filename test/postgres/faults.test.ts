import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startCluster } from "../support/postgres-cluster.js";
import { startServerProcess } from "../support/server-process.js";
import { startRelay } from "./relay.js";
import { range, shares, startWitness } from "./support.js";

const PUBLISH_EVERY_MS = 40;
const MOST_EVENTS = 3000;

/** Three real servers, and a publisher that goes round them until `finish`, which checks the promises. */
async function startUnderLoad(context, url: string) {
  const { expect, onTestFinished } = context;
  const servers = await Promise.all(range(3).map(() => startServerProcess({ INTURN_DATABASE_URL: url })));
  onTestFinished(() => Promise.all(servers.map((server) => server.stop())));
  await expect.poll(() => shares(url), { interval: 200 }).toEqual([85, 85, 86]);
  const witness = await startWitness(context, () => sleep(10, 204));
  const paths = await witness.subscribe(servers[0].api, url);

  const reachable = new Set(servers);
  const acknowledged: number[] = [];
  let isLoaded = true;
  onTestFinished(() => {
    isLoaded = false;
  });
  const load = (async () => {
    for (let data = 0; isLoaded && data < MOST_EVENTS; data++) {
      const { api } = [...reachable][data % reachable.size];
      // A publish that a frozen server holds is given up on, and stays unacknowledged.
      const answer = await Promise.race([
        api.request("POST", "/v1/events", { type: "tick", data }).catch(() => {}),
        sleep(2000),
      ]);
      if (answer?.status === 202) acknowledged.push(data);
      await sleep(PUBLISH_EVERY_MS);
    }
  })();

  /** Waits until an event that is published from now on has reached every webhook. */
  async function flowing() {
    const next = acknowledged.length + 5;
    const hasArrived = (path: string) => witness.firstArrivals(path).includes(acknowledged[next]);
    await expect.poll(() => paths.every(hasArrived), { interval: 200, timeout: 45_000 }).toBe(true);
  }

  async function finish({ mostOverlaps = 0 } = {}) {
    await flowing();
    isLoaded = false;
    await load;
    const wanted = new Set(acknowledged);
    for (const path of paths) {
      await expect.poll(() => witness.firstArrivals(path).filter((data) => wanted.has(data))).toEqual(acknowledged);
      const sequences = [...new Set(witness.at(path).map(({ body }) => body.sequence))];
      expect(sequences).toEqual(range(sequences.length).map((at) => at + 1));
      expect(witness.at(path).filter((arrival) => arrival.overlaps).length).toBeLessThanOrEqual(mostOverlaps);
    }
  }

  await flowing();
  return { servers, reachable, flowing, finish };
}

describe.skipIf(!hasPostgres).concurrent("real server processes", { timeout: 120_000 }, () => {
  test("a killed server's webhooks move when its lease ends, which is in under 15 s", async (context) => {
    const { expect } = context;
    const url = await createDatabase();
    const { servers, reachable, finish } = await startUnderLoad(context, url);
    reachable.delete(servers[1]);
    await servers[1].kill();
    // A renewal, every 600 ms, ends the lease, and the next ones take the slots.
    expect(await query(url, "select from inturn.servers where expires_at > clock_timestamp() + '13s'")).toEqual([]);
    await expect.poll(() => shares(url), { interval: 200 }).toEqual([128, 128]);
    await servers[1].restart();
    reachable.add(servers[1]);
    await expect.poll(() => shares(url), { interval: 200 }).toEqual([85, 85, 86]);
    await finish();
  });

  test("a server that is frozen past its lease joins again and disturbs nothing", async (context) => {
    const url = await createDatabase();
    const { servers, reachable, flowing, finish } = await startUnderLoad(context, url);
    reachable.delete(servers[1]);
    servers[1].child.kill("SIGSTOP");
    await context.expect.poll(() => shares(url), { interval: 200 }).toEqual([128, 128]);
    await flowing();
    servers[1].child.kill("SIGCONT");
    reachable.add(servers[1]);
    await context.expect.poll(() => shares(url), { interval: 200 }).toEqual([85, 85, 86]);
    await finish({ mostOverlaps: 1 });
  });

  test("SIGTERM ends a server whose database has gone silent", async (context) => {
    const { expect, onTestFinished } = context;
    const relay = await startRelay(context, await createDatabase());
    const server = await startServerProcess({ INTURN_DATABASE_URL: relay.url });
    onTestFinished(server.stop);
    await Promise.all(range(5).map(() => server.api.get("/v1/webhooks")));

    relay.goSilent();
    expect(await server.kill("SIGTERM")).toBe(0);
  });

  test("while the database is away all answer 503, and then carry on by themselves", async (context) => {
    const { expect } = context;
    // Inturn must wait for the log itself, whatever the database's default is.
    const cluster = await startCluster(["synchronous_commit=off", "fsync=off"]);
    context.onTestFinished(cluster.remove);
    const { servers, flowing, finish } = await startUnderLoad(context, cluster.url);
    const statuses = (path: string) =>
      Promise.all(servers.map(async ({ api }) => (await api.request("GET", path)).status));

    for (const [mode, awayMs] of [
      ["immediate", 0],
      ["fast", 13_000],
    ] as const) {
      await cluster.stop(mode);
      await expect.poll(() => statuses("/readyz")).toEqual([503, 503, 503]);
      expect([await statuses("/healthz"), await statuses("/v1/webhooks")]).toEqual([
        [200, 200, 200],
        [503, 503, 503],
      ]);
      const refused = await servers[0].api.request("POST", "/v1/events", { type: "other", data: 0 });
      expect([refused.status, refused.headers.has("retry-after")]).toEqual([503, true]);
      // The second outage outlasts every lease.
      await sleep(awayMs);
      await cluster.start();
      await expect.poll(() => statuses("/readyz")).toEqual([200, 200, 200]);
      await flowing();
    }
    await finish();
    const { data } = await servers[0].api.get("/v1/webhooks?failing=true");
    expect(data).toEqual([]);
  });
});

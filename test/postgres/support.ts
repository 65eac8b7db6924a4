import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { TestContext } from "vitest";
import { createDatabase, query } from "../support/postgres.js";
import { openTestServer } from "../support/test-server.js";

// These tests run concurrently, so each helper takes its own test's context.

export const range = (count: number) => Array.from({ length: count }, (_, at) => at);

/** Starts servers in this process at the same moment, on one database. */
export async function startServers({ onTestFinished }: TestContext, count: number, options = {}) {
  const databaseUrl: string = options.databaseUrl ?? (await createDatabase());
  // The store's name only decides whether a database is made.
  const servers = await Promise.all(range(count).map(() => openTestServer("given", { ...options, databaseUrl })));
  onTestFinished(() => Promise.all(servers.map((server) => server.stop())));
  return { url: databaseUrl, servers };
}

/** How many slots each server holds, least first. */
export async function shares(url: string): Promise<number[]> {
  const rows = await query(
    url,
    "select count(*)::int from inturn.slots where owner is not null group by owner order by 1",
  );
  return rows.map((row) => row.count);
}

export async function connect({ onTestFinished }: TestContext, url: string) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** A receiver that notes, for each path, what came and whether it came while another request was open. */
export async function startWitness({ onTestFinished }: TestContext, answer = async (_path: string) => 204) {
  const arrivals: { path: string; headers: object; text: string; body: any; overlaps: boolean }[] = [];
  const open = new Map<string, number>();
  const server = createServer(async (request, response) => {
    const { url: path = "", headers } = request;
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    arrivals.push({ path, headers, text: body, body: JSON.parse(body), overlaps: !!open.get(path) });
    open.set(path, (open.get(path) ?? 0) + 1);
    const status = await answer(path);
    open.set(path, open.get(path) - 1);
    response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const at = (path: string) => arrivals.filter((arrival) => arrival.path === path);
  return {
    url,
    arrivals,
    at,
    /** The data of each event, in the order of its first arrival. */
    firstArrivals: (path: string) => [...new Map(at(path).map(({ body }) => [body.id, body.data])).values()],
    /** Makes webhooks until each server that holds slots has some. Gives their paths, which are also their uids. */
    async subscribe(api, databaseUrl: string, least = 6) {
      const uncovered = `select owner from inturn.slots except
        select owner from inturn.slots join inturn.webhooks on slot = id % 256`;
      const paths: string[] = [];
      while (paths.length < least || (await query(databaseUrl, uncovered)).length > 0) {
        const uid = `w${paths.length}`;
        paths.push(`/${uid}`);
        await api.post("/v1/webhooks", { url: `${url}/${uid}`, uid, events: ["tick"] });
      }
      return paths;
    },
  };
}

/** The time within which a change on one server holds on all. Nothing can signal that something did not happen. */
export const aSecond = () => sleep(1000);

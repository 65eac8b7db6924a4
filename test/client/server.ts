import { afterAll, beforeAll } from "vitest";
import { createClient } from "#dist/client/index";
import { startServerProcess } from "../support/server-process.js";

/** One server for a test file. Each test takes an org of its own. */
export function sharedServer() {
  let running;
  let orgs = 0;
  const server = {
    url: "",
    key: "",
    client: undefined as any,
    async newOrg() {
      const uid = `org-${++orgs}`;
      await server.client.orgs.put(uid, { name: uid, allow_private: true });
      return { uid, client: server.client.forOrg(uid) };
    },
  };
  beforeAll(async () => {
    running = await startServerProcess();
    server.url = running.url;
    server.key = running.key;
    server.client = createClient({ url: server.url, apiKey: server.key });
  });
  afterAll(() => running?.stop());
  return server;
}

export async function collect(items: AsyncIterable<any>) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createReceiver, nodeHandler } from "#dist/receiver/index";
import { temporaryFolder } from "../receiver/support.js";
import { createDatabase, query } from "../support/postgres.js";
import { STORES, startTestServer } from "../support/test-server.js";
import { fillInstallation, readInstallation } from "./installation.js";
import { dumpSchema } from "./postgres-dump.js";
import { envOf, refusal, succeed } from "./support.js";

const SECRET = `whsec_${Buffer.alloc(24, 1).toString("base64")}`;

/** The receiver kit, keeping the latest state of one object, and all that came over the wire. */
async function startKit() {
  const applied: number[] = [];
  const seen = new Map<string, { sequence: number; delivery: number }>();
  const logger = { warn() {}, error() {} };
  const kit = createReceiver({ secrets: SECRET, inbox: join(temporaryFolder(), "inbox.db"), logger });
  kit.onLatest("tick", (event) => void applied.push(event.data));
  await kit.start();
  const server = createServer(nodeHandler(kit)).on("request", ({ headers }) => {
    seen.set(headers["webhook-id"], { sequence: +headers["x-kb-sequence"], delivery: +headers["x-kb-delivery"] });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    return kit.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, applied, seen };
}

/** Takes a backup, and gives the function that restores it. */
const BACKUPS = {
  async sqlite(server) {
    const file = join(temporaryFolder(), "backup.db");
    await succeed(["backup", file], envOf(server));
    return () => succeed(["restore", file], envOf(server));
  },
  async postgres(server) {
    const dump = await dumpSchema(server.settings.databaseUrl);
    return async () => {
      server.settings.databaseUrl = await createDatabase();
      await query(server.settings.databaseUrl, dump);
      // The dump holds the lease of the server that was running.
      await query(server.settings.databaseUrl, "update inturn.servers set expires_at = now()");
      await succeed(["restore", "--in-place"], envOf(server));
    };
  },
};

describe.each(STORES)("on %s", (store) => {
  test("after a backup under load and two restores of it, nothing is reissued and the kit drops nothing", async () => {
    const [server, kit] = [await startTestServer(store), await startKit()];
    const api = server.api.as({ org: "default" });
    await api.post("/v1/webhooks", { url: kit.url, events: ["tick"], secret: SECRET });
    let count = 0;
    const publish = () => api.post("/v1/events", { type: "tick", object: { type: "o", id: 1 }, data: ++count });
    await publish();
    let restore: (() => Promise<unknown>) | undefined;
    const backingUp = BACKUPS[store](server).then((step) => (restore = step));
    while (!restore && count < 500) await publish();
    await backingUp;

    const orgIds: number[] = [];
    for (const round of [1, 2, 3]) {
      for (let more = 0; more < 10; more++) await publish();
      orgIds.push((await api.put(`/v1/orgs/new-${round}`, { name: "New" })).id);
      await expect.poll(() => kit.applied).toEqual(Array.from({ length: count }, (_, at) => at + 1));
      if (round === 3) break;
      const { next_cursor } = await api.get("/v1/webhook-events");
      await server.inturn.stop();
      await restore();
      await server.restart();
      const stale = await api.request("GET", `/v1/webhook-events?cursor=${next_cursor}`);
      expect([stale.status, stale.body.detail]).toEqual([410, expect.stringContaining("restored")]);
    }

    const seen = [...kit.seen.values()];
    for (const numbers of [orgIds, seen.map((one) => one.sequence), seen.map((one) => one.delivery)])
      expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
    expect((await api.get("/v1/webhook-events?order=desc&limit=1")).data[0].data).toBe(count);
  });

  test("a restore is refused while a server runs", async () => {
    expect(await refusal(["restore", "--in-place"], envOf(await startTestServer(store)))).toMatch(
      /Stop (it|them all) first/,
    );
  });
});

test("a backup is private, needs its key, and brings everything to a new folder", async () => {
  const server = await startTestServer("sqlite", { encryptionKey: undefined });
  const made = await fillInstallation(server.api);
  const [file, dataDir] = [join(temporaryFolder(), "it's a backup.db"), temporaryFolder()];
  expect((await succeed(["backup", file], envOf(server))).stdout).toContain("must be saved apart");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await refusal(["backup", file], envOf(server))).toContain("exists already");

  const env = { INTURN_DATA_DIR: dataDir };
  expect(await refusal(["restore", file], env)).toContain("The encryption key is missing");
  copyFileSync(join(server.settings.dataDir, "encryption.key"), join(dataDir, "encryption.key"));
  await succeed(["restore", file], env);
  const restored = await startTestServer("sqlite", { dataDir, encryptionKey: undefined });
  const { next_cursor } = await restored.api.get("/v1/webhook-events?limit=2", { org: "acme" });
  expect(Object.values(await readInstallation(restored.api, { ...made, cursor: next_cursor }))).toEqual(
    Object.values(await readInstallation(server.api, made)),
  );
});

test("a file that is no backup, or has another key, replaces nothing", async () => {
  const server = await startTestServer("sqlite");
  const [folder, { dataDir }] = [temporaryFolder(), server.settings];
  await succeed(["backup", join(folder, "good")], envOf(server));
  await server.inturn.stop();
  writeFileSync(join(folder, "empty"), "");
  writeFileSync(join(folder, "cut"), readFileSync(join(folder, "good")).subarray(0, 50_000));
  const state = () => [readdirSync(dataDir), readFileSync(join(dataDir, "inturn.db"), "base64")];
  const before = state();

  for (const name of ["empty", "cut"])
    expect(await refusal(["restore", join(folder, name)], envOf(server))).toContain("is damaged, or is not a database");
  const otherKey = envOf(server, { INTURN_ENCRYPTION_KEY: Buffer.alloc(32).toString("base64") });
  expect(await refusal(["restore", join(folder, "good")], otherKey)).toContain("is not the key");
  expect(state()).toEqual(before);
});

test("a backup that is only copied into place is not served until its counters have moved", async () => {
  const [server, dataDir] = [await startTestServer("sqlite"), temporaryFolder()];
  await succeed(["backup", join(dataDir, "inturn.db")], envOf(server));
  await expect(server.restart({ dataDir })).rejects.toThrow("is a backup that has not been restored");
  await succeed(["restore", "--in-place"], envOf(server));
  await server.restart();
  expect((await server.api.put("/v1/orgs/next", { name: "Next" })).id).toBeGreaterThan(100_000);
});

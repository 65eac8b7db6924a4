import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { temporaryFolder } from "../receiver/support.js";
import { FakeClock } from "../support/fake-clock.js";
import { createDatabase, query } from "../support/postgres.js";
import { STORES, startTestServer } from "../support/test-server.js";
import { readInstallation } from "./installation.js";
import { expectToCarryOn } from "./support.js";

const fixture = (name: string) => readFileSync(new URL(`../fixtures/server-format-1.${name}`, import.meta.url));

/** Each puts its fixture in place, changes it, and gives the settings that open it. */
const UNPACK = {
  sqlite(change: string) {
    const dataDir = temporaryFolder();
    writeFileSync(join(dataDir, "inturn.db"), gunzipSync(fixture("sqlite.gz")));
    new Sqlite(join(dataDir, "inturn.db")).exec(change).close();
    return { dataDir };
  },
  async postgres(change: string) {
    const databaseUrl = await createDatabase();
    await query(databaseUrl, `${gunzipSync(fixture("postgres.gz"))}; set search_path = inturn; ${change}`);
    return { databaseUrl };
  },
};

describe.each(STORES)("on %s", (store) => {
  test("a database of format 1 opens with its data whole", async () => {
    const { made, answers } = JSON.parse(String(fixture(`${store}.answers`)));
    const { api, logs } = await startTestServer(store, { ...(await UNPACK[store]("")), clock: new FakeClock() });
    expect(await readInstallation(api, made)).toMatchObject(answers);
    await expectToCarryOn(api, made);
    expect(logs.filter((line) => line.level === "error")).toEqual([]);
  });

  test("a key of format 1 takes its maker from the audit log", async () => {
    const settings = await UNPACK[store]("update audit set actor_name = 'deploy script' where action = 'key.created'");
    const { api } = await startTestServer(store, { ...settings, clock: new FakeClock() });
    expect((await api.get("/v1/keys", { org: "acme" })).data).toMatchObject([
      { name: "reader", created_by: { name: "deploy script" }, last_used_at: null },
    ]);
  });

  test("an org that format 1 deleted leaves the totals", async () => {
    const today = Date.now() - (Date.now() % 86_400_000);
    const settings = await UNPACK[store](`
      delete from stats;
      insert into orgs (id, name, admin_emails, allow_private, created_at) values (90, '', '[]', 0, 0);
      insert into stats values
        (86400, 0, ${today}, 7, 0, 900, 800), (86400, -90, ${today}, 5, 0, 880, 800), (86400, -1, ${today}, 2, 0, 20, 15)`);
    const { api } = await startTestServer(store, { ...settings, clock: new FakeClock(today) });
    await expect
      .poll(async () => (await api.get("/v1/stats?all_orgs=true&range=30d")).totals)
      .toMatchObject({ succeeded: 2, max_duration_ms: 15 });
  });

  test("a newer format is refused", async () => {
    await expect(startTestServer(store, await UNPACK[store]("update meta set format = 99"))).rejects.toThrow(
      /has format 99.*Upgrade Inturn/,
    );
  });
});

import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { temporaryFolder } from "../receiver/support.js";
import { ENCRYPTION_KEY } from "../support/api.js";
import { FakeClock } from "../support/fake-clock.js";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startSink } from "../support/sink.js";
import { storedText } from "../support/stored-text.js";
import { startTestServer } from "../support/test-server.js";
import { readKilledFixture, unpackInto } from "./killed-fixtures.js";
import { dumpSchema } from "./postgres-dump.js";
import { succeed } from "./support.js";

const TOKENS = /chat-token-0001|query-token-0002|deleted-token-0003/;
/** After the fixtures were written, before their retry is due, and within their rotation's overlap. */
const NOW = Date.parse("2026-10-20T09:00:00Z");

function countDeferredRows(names: string[]) {
  const copy = new Sqlite(join(unpackInto(temporaryFolder(), ...names), names[0]));
  const count = copy.prepare("select count(*) from unfiled").pluck().get();
  copy.close();
  return count;
}

/** Each checks that its fixture holds what it is there for, puts it in place, and gives the settings that open it. */
const FIXTURES = {
  async "a killed SQLite folder"() {
    const names = ["inturn.db", "inturn.db-wal"];
    expect(countDeferredRows(names)).toBeGreaterThan(0);
    const dataDir = unpackInto(temporaryFolder(), ...names);
    expect(await storedText({ dataDir })).toMatch(TOKENS);
    return { dataDir };
  },
  async "a backup"() {
    expect(countDeferredRows(["backup.db"])).toBeGreaterThan(0);
    const dataDir = temporaryFolder();
    const backup = join(unpackInto(temporaryFolder(), "backup.db"), "backup.db");
    await succeed(["restore", backup], { INTURN_DATA_DIR: dataDir, INTURN_ENCRYPTION_KEY: ENCRYPTION_KEY });
    return { dataDir };
  },
  ...(hasPostgres && {
    async "a PostgreSQL dump"() {
      const databaseUrl = await createDatabase();
      await query(databaseUrl, String(readKilledFixture("postgres.sql")));
      expect(await query(databaseUrl, "select from inturn.outbox")).toHaveLength(2);
      expect(await query(databaseUrl, "select from inturn.jobs where finished_at is null")).toHaveLength(1);
      expect(await storedText({ dataDir: "", databaseUrl })).toMatch(TOKENS);
      return { databaseUrl };
    },
  }),
};

async function schemaOf({ dataDir, databaseUrl }) {
  // A server makes the functions `plan_…` as it runs.
  if (databaseUrl)
    return (await dumpSchema(databaseUrl, "--schema-only")).replace(/^CREATE FUNCTION inturn\.plan_.*?\$;\n+/gms, "");
  const database = new Sqlite(join(dataDir, "inturn.db"), { readonly: true });
  const schema = database.prepare("select type, name, sql from sqlite_schema order by name").all();
  const plannerFigures = database.prepare("select * from sqlite_stat1 order by tbl, idx").all();
  database.close();
  return { schema, plannerFigures };
}

describe.each(Object.entries(FIXTURES))("%s of release 0.1.0", (name, unpack) => {
  const store = name.includes("PostgreSQL") ? "postgres" : "sqlite";
  const upgrade = async () => startTestServer(store, { ...(await unpack()), clock: new FakeClock(NOW) });

  test("has its backlogs delivered under the same secrets, ids, sequences and cursors", async () => {
    const { secrets, backlogs, cursor } = JSON.parse(String(readKilledFixture(`${store}.json`)));
    const server = await upgrade();
    const api = server.api.as({ org: "acme" });
    for (const [uid, backlog] of Object.entries<[number, string, number][]>(backlogs)) {
      const sink = await startSink();
      await api.patch(`/v1/webhooks/${uid}`, { url: sink.url });
      if (uid !== "chat") await api.post(`/v1/webhooks/${uid}/resume`);
      const arrived = await sink.take(backlog.length);
      // `stock` keeps order for each object alone.
      if (uid === "stock") arrived.sort((a, b) => a.body.sequence - b.body.sequence);
      expect(arrived.map(({ body, headers }) => [body.sequence, body.id, Number(headers["x-kb-delivery"])])).toEqual(
        // What was still in the outbox had no delivery yet.
        backlog.map(([sequence, event, id]) => [sequence, event, event.startsWith("sql-") ? expect.any(Number) : id]),
      );
      const [{ headers, text }] = arrived;
      const time = new Date(Number(headers["webhook-timestamp"]) * 1000);
      const signatures = secrets[uid].map((secret) => new Webhook(secret).sign(headers["webhook-id"], time, text));
      expect(headers["webhook-signature"]).toBe(signatures.join(" "));
    }

    const later = await api.request("GET", `/v1/webhook-events?type=order.*&cursor=${cursor}`);
    if (name === "a backup") expect(later.body.code).toBe("cursor_expired");
    else expect(later.body.data.map((event) => event.data)).toEqual([2, 3, 4]);
    const shipped = await api.get("/v1/webhook-events?type=order.shipped");
    expect(shipped.data.map((event) => event.data)).toEqual([1, 2, 3, 4]);
    expect(server.logs.filter((line) => line.level === "error")).toEqual([]);
  });

  test("keeps no URL's path in clear, and gets the schema of a new database", async () => {
    const { api, settings, inturn } = await upgrade();
    const read = (path: string) => api.get(`/v1/${path}`, { org: "acme" });
    expect((await read("webhooks/chat")).url).toMatch(/\/B2\/chat-token-0001\?key=query-token-0002$/);
    const notices = (await read("webhook-events?type=webhook.*")).data;
    expect(notices.map(({ data }) => data.webhook.url)).toEqual(
      Array(2).fill(new URL(notices[0].data.webhook.url).origin),
    );
    const [usage] = (await read("usage?until=2026-10-21")).data;
    // SQL publishes may not have been taken in yet.
    expect(usage.deliveries - usage.events).toBe(1);
    expect(usage.events).toBeGreaterThanOrEqual(523);
    expect((await read("webhooks?search=TEAM")).data).toMatchObject([{ uid: "chat", attention: "failing" }]);
    expect((await read("deliveries?status=retrying")).data).toMatchObject([{ sequence: 41 }]);
    const { attempts } = (await read("webhooks/chat/deliveries?status=retrying")).data[0];
    expect(attempts.map((attempt) => attempt.response_body)).toEqual(Array(3).fill("You asked for [redacted]"));
    expect(TOKENS.exec(await storedText(settings))?.[0]).toBeUndefined();

    await inturn.stop();
    const fresh = await startTestServer(store);
    await fresh.inturn.stop();
    expect(await schemaOf(settings)).toEqual(await schemaOf(fresh.settings));
  });
});

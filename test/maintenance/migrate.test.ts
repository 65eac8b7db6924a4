import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { startInturn } from "../receiver/program.js";
import { ENCRYPTION_KEY } from "../support/api.js";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";
import { startTestServer } from "../support/test-server.js";
import { fillInstallation, readInstallation } from "./installation.js";
import { envOf, expectToCarryOn, refusal, succeed } from "./support.js";

describe.skipIf(!hasPostgres)("inturn migrate", () => {
  test("moves everything, once, and retires the folder", async () => {
    const server = await startTestServer("sqlite");
    const made = await fillInstallation(server.api);
    const before = await readInstallation(server.api, made);
    const [env, url] = [envOf(server), await createDatabase()];
    expect(await refusal(["migrate", "--to", url], env)).toContain("Stop it first");
    await server.inturn.stop();

    expect((await succeed(["migrate", "--to", url], env)).stderr).toMatch(/(\d+) of \1 rows/);
    expect((await succeed(["migrate", "--to", url], env)).stdout).toContain("already");
    await expect(server.restart()).rejects.toThrow("has moved to PostgreSQL");
    await server.restart({ databaseUrl: url });
    expect(await readInstallation(server.api, made)).toEqual(before);
    await expectToCarryOn(server.api, made);

    // Webhook 2 was deleted before the move.
    await server.api.post("/v1/webhooks", { url: "http://127.0.0.1:9", events: ["none"] }, { org: "acme" });
    expect(await query(url, "select id from inturn.webhooks order by id")).toEqual([{ id: "1" }, { id: "3" }]);
    expect((await server.api.put("/v1/orgs/next", { name: "Next" })).id).toBe(3);

    await succeed(["restore", "--in-place"], env);
    await server.restart({ databaseUrl: undefined });
    expect((await server.api.get("/v1/orgs")).data).toHaveLength(2);
  });

  test("takes along what a killed server left in its log", async () => {
    const sink = await startSink();
    const killed = await startServerProcess({ INTURN_ENCRYPTION_KEY: ENCRYPTION_KEY });
    onTestFinished(killed.stop);
    const { id } = await killed.api.post("/v1/webhooks", { url: sink.url, events: ["tick"] });
    await killed.api.post(`/v1/webhooks/${id}/pause`);
    await killed.api.post("/v1/events/batch", { events: [1, 2, 3].map((data) => ({ type: "tick", data })) });
    await killed.kill();

    const databaseUrl = await createDatabase();
    await succeed(
      ["migrate", "--data-dir", killed.dataDir],
      envOf({ settings: { databaseUrl, encryptionKey: ENCRYPTION_KEY } }),
    );
    const { api } = await startTestServer("postgres", { databaseUrl });
    await api.post(`/v1/webhooks/${id}/resume`);
    expect((await sink.take(3)).map(({ body }) => body.data)).toEqual([1, 2, 3]);
  });

  test("refuses a target that is in use, not empty or no URL, and changes nothing", async () => {
    const [source, target] = [await startTestServer("sqlite"), await startTestServer("postgres")];
    await source.inturn.stop();
    const args = ["migrate", "--to", target.settings.databaseUrl];
    expect(await refusal(args, envOf(source))).toContain("is using this database");
    await target.inturn.stop();
    expect(await refusal(args, envOf(source))).toContain("already has Inturn's tables");
    expect(await refusal(["migrate", "--to", "inturn"], envOf(source))).toContain("--to must be a URL");
    await source.restart();
  });

  test("leaves the target empty if it is killed halfway, and can run again", async () => {
    const server = await startTestServer("sqlite");
    const made = await fillInstallation(server.api);
    await server.inturn.stop();
    const url = await createDatabase();
    // Once the tables are made, each insert of events waits for a lock that the test holds.
    const blocker = new pg.Client(url);
    await blocker.connect();
    await blocker.query(`
      select pg_advisory_lock(1);
      create function public.hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return new; end';
      create function public.watch() returns event_trigger language plpgsql as $$ begin
        if to_regclass('inturn.events') is not null then
          create or replace trigger hold before insert on inturn.events for each row execute function public.hold();
        end if;
      end $$;
      create event trigger watch on ddl_command_end when tag in ('CREATE TABLE') execute function public.watch()`);
    const run = startInturn(["migrate", "--to", url], { env: envOf(server) });
    const waiting = "select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    await expect.poll(() => query(url, waiting)).toHaveLength(1);
    await run.stop("SIGKILL");
    await blocker.end();
    await query(url, "drop function public.watch cascade");

    expect(await query(url, "select from pg_namespace where nspname = 'inturn'")).toEqual([]);
    await succeed(["migrate", "--to", url], envOf(server));
    await server.restart({ databaseUrl: url });
    await expectToCarryOn(server.api, made);
  });
});

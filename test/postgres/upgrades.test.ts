import { describe, test } from "vitest";
import { createInturn } from "#dist/server/index";
import { MAIN, startProgram } from "../cli/run-cli.js";
import { readKilledFixture } from "../maintenance/killed-fixtures.js";
import { ENCRYPTION_KEY, OPERATOR_KEY } from "../support/api.js";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startServerProcess } from "../support/server-process.js";
import { connect } from "./support.js";

/** Release 0.1.0 takes its lease with this statement. */
const OLD_SERVER_JOINS = "insert into inturn.servers values ('old', now() + '1 hour')";

async function databaseWithOldServer() {
  const url = await createDatabase();
  await query(url, `${readKilledFixture("postgres.sql")}; delete from inturn.servers; ${OLD_SERVER_JOINS}`);
  return url;
}
const formatOf = async (url: string) => (await query(url, "select format from inturn.meta"))[0].format;

describe.skipIf(!hasPostgres)("servers of different formats", () => {
  test("one that must migrate waits for older servers and open transactions, and says why", async (context) => {
    const { expect } = context;
    const databaseUrl = await databaseWithOldServer();
    const warnings: string[] = [];
    const logger = { info() {}, warn: (_, message) => warnings.push(message), error() {} };
    const inturn = createInturn({ databaseUrl, encryptionKey: ENCRYPTION_KEY, operatorKey: OPERATOR_KEY, logger });
    context.onTestFinished(inturn.stop);
    const started = inturn.start();
    await expect.poll(() => warnings).toEqual([expect.stringMatching(/from format 1 to 2.*once they have stopped/)]);

    const application = await connect(context, databaseUrl);
    await application.query("begin; select inturn.publish('tick', '1', 'default')");
    // As under change capture, where format 1 could not change two of its tables.
    await query(databaseUrl, "create publication everything for all tables; delete from inturn.servers");
    await expect.poll(() => warnings[1]).toContain("an open transaction");
    await query(databaseUrl, "select inturn.publish('tick', '2', 'default')");
    expect(await formatOf(databaseUrl)).toBe(1);

    await application.query("commit");
    await started;
    expect(await formatOf(databaseUrl)).toBe(2);
    expect(warnings.join()).not.toContain("skips");
    await expect(query(databaseUrl, OLD_SERVER_JOINS)).rejects.toThrow("format");
  });

  test("SIGTERM ends that wait, and a command refuses at once", async ({ expect }) => {
    const url = await databaseWithOldServer();
    const env = { INTURN_DATABASE_URL: url, INTURN_ENCRYPTION_KEY: ENCRYPTION_KEY, INTURN_PORT: "0" };
    const server = startProgram(process.execPath, [MAIN, "serve"], { env });
    await server.prints(/once they have stopped/);
    expect(await server.stop()).toMatchObject({ code: 0, stderr: "" });
    const command = startProgram(process.execPath, [MAIN, "restore", "--in-place"], { env });
    expect((await command.ended).stderr).toContain("Stop them all first");
    expect(await formatOf(url)).toBe(1);
  });

  test("a running server that finds a newer format writes nothing more, and stops", async (context) => {
    const url = await createDatabase();
    const server = await startServerProcess({ INTURN_DATABASE_URL: url });
    context.onTestFinished(server.stop);
    await query(url, "update inturn.meta set format = 99");
    await server.api.request("POST", "/v1/events", { type: "tick", data: 0 }).catch(() => {});
    await context.expect.poll(() => server.child.exitCode).toBe(1);
    context.expect(server.output()).toMatch(/format 99.*Upgrade Inturn. Inturn stops/);
    context.expect(await query(url, "select from inturn.events")).toEqual([]);
  });
});

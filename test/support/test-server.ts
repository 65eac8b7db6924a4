import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createInturn } from "#dist/server/index";
import { apiAt, ENCRYPTION_KEY, LOOPBACK, OPERATOR_KEY } from "./api.js";
import { createDatabase, hasPostgres } from "./postgres.js";

/** For `describe.each(STORES)("on %s", (store) => …)`. */
export const STORES = hasPostgres ? ["sqlite", "postgres"] : ["sqlite"];

/** Runs Inturn in this process, on a new database, until `stop`. `options` are those of `createInturn`. */
export async function openTestServer(store: string, options = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), "inturn-"));
  const logs: { level: string; message: string; [field: string]: unknown }[] = [];
  const write = (level: string) => (fields: object, message: string) => void logs.push({ level, message, ...fields });
  const settings = {
    port: 0,
    dataDir,
    databaseUrl: store === "postgres" ? await createDatabase() : undefined,
    operatorKey: OPERATOR_KEY,
    encryptionKey: ENCRYPTION_KEY,
    allowNetworks: LOOPBACK,
    logger: { info: write("info"), warn: write("warn"), error: write("error") },
    ...options,
  };
  let inturn = createInturn(settings);
  const url = await inturn.listen();
  return {
    url,
    api: apiAt(url),
    logs,
    settings,
    get inturn() {
      return inturn;
    },
    /** A clean stop, and a start on the same port and data. */
    async restart(changes = {}) {
      await inturn.stop();
      inturn = createInturn(Object.assign(settings, { port: new URL(url).port }, changes));
      await inturn.listen();
    },
    async stop() {
      await inturn.stop();
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
}

/** The same, for the length of the current test. */
export async function startTestServer(store: string, options = {}) {
  const server = await openTestServer(store, options);
  onTestFinished(server.stop);
  return server;
}

import { join } from "node:path";
import { expect, test } from "vitest";
import { dropServiceLinks } from "#dist/cli/service-links";
import { settingsFromEnvironment } from "#dist/server/setting-names";
import { readSettings } from "#dist/server/settings";
import { temporaryFolder } from "../receiver/support.js";
import { startTestServer } from "../support/test-server.js";
import { runCli } from "./run-cli.js";

const KUBERNETES = {
  INTURN_PORT: "tcp://127.0.0.1:7117",
  INTURN_PORT_7117_TCP: "tcp://127.0.0.1:7117",
  INTURN_PORT_7117_TCP_ADDR: "127.0.0.1",
  INTURN_SERVICE_HOST: "127.0.0.1",
  INTURN_SERVICE_PORT_HTTP: "7117",
  INTURN_DB_PORT: "tcp://127.0.0.1:5432",
};

test("the variables of a Kubernetes Service are dropped, so the default port holds, and settings stay", () => {
  const env = { ...KUBERNETES, INTURN_HOST: "0.0.0.0" };
  dropServiceLinks(env);
  expect(env).toEqual({ INTURN_HOST: "0.0.0.0" });
  expect(readSettings(settingsFromEnvironment(env)).port).toBe(7117);
  const own = { INTURN_PORT: "8000" };
  dropServiceLinks(own);
  expect(own).toEqual({ INTURN_PORT: "8000" });
});

test("a command that reads the server's settings runs beside them", async () => {
  const { settings } = await startTestServer("sqlite");
  const env = { ...KUBERNETES, INTURN_DATA_DIR: settings.dataDir };
  const { code, stderr } = await runCli(["backup", join(temporaryFolder(), "backup.db")], { env });
  expect(code, stderr).toBe(0);
});

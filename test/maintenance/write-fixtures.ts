// Writes the fixtures of the current database format: `npm run fixtures`. Those of released formats must stay as they are.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createInturn } from "#dist/server/index";
import { CURRENT_FORMAT } from "#dist/store/formats/migrate";
import { apiAt, ENCRYPTION_KEY, LOOPBACK, OPERATOR_KEY } from "../support/api.js";
import { FakeClock } from "../support/fake-clock.js";
import { startCluster } from "../support/postgres-cluster.js";
import { fillInstallation, readInstallation } from "./installation.js";
import { dumpSchema } from "./postgres-dump.js";

async function writeFixture(store: string, location: object, readDatabase: () => Buffer | Promise<string>) {
  const keys = { operatorKey: OPERATOR_KEY, encryptionKey: ENCRYPTION_KEY };
  const inturn = createInturn({
    ...location,
    ...keys,
    port: 0,
    allowNetworks: LOOPBACK,
    clock: new FakeClock(),
    logLevel: "error",
  });
  const api = apiAt(await inturn.listen());
  const made = await fillInstallation(api);
  const answers = await readInstallation(api, made);
  await inturn.stop();
  const path = (ending: string) =>
    new URL(`../fixtures/server-format-${CURRENT_FORMAT}.${store}.${ending}`, import.meta.url);
  writeFileSync(path("gz"), gzipSync(await readDatabase()));
  writeFileSync(path("answers"), `${JSON.stringify({ made, answers })}\n`);
}

const dataDir = mkdtempSync(join(tmpdir(), "inturn-"));
const cluster = await startCluster(["fsync=off"]);
try {
  await writeFixture("sqlite", { dataDir }, () => readFileSync(join(dataDir, "inturn.db")));
  await writeFixture("postgres", { databaseUrl: cluster.url }, () => dumpSchema(cluster.url));
} finally {
  rmSync(dataDir, { recursive: true });
  await cluster.remove();
}

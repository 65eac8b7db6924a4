import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasPostgres, query } from "../support/postgres.js";
import { STORES, startTestServer } from "../support/test-server.js";
import { fillInstallation } from "./installation.js";
import { envOf, expectToCarryOn, refusal, succeed } from "./support.js";

const ROTATE = ["rotate-encryption-key"];
const NEW_KEY = Buffer.alloc(32, 9).toString("base64");

describe.each(STORES)("on %s", (store) => {
  test("a key from the environment is rotated only to a given key, and only with the servers stopped", async () => {
    const server = await startTestServer(store);
    const made = await fillInstallation(server.api);
    const env = envOf(server, { INTURN_NEW_ENCRYPTION_KEY: NEW_KEY });
    expect(await refusal(ROTATE, env)).toMatch(/Stop (it|them all) first/);
    await server.inturn.stop();
    expect(await refusal(ROTATE, envOf(server))).toContain("Set INTURN_NEW_ENCRYPTION_KEY");

    await succeed(ROTATE, env);
    // Whoever lost the first run's answer can ask again.
    await succeed(ROTATE, env);
    await expect(server.restart()).rejects.toThrow("is not the key");
    await server.restart({ encryptionKey: NEW_KEY });
    await expectToCarryOn(server.api, made);
  });
});

test.each(["never", "before its commit", "after its commit"])(
  "encryption.key is rotated, killed %s",
  async (killed) => {
    const server = await startTestServer("sqlite", { encryptionKey: undefined });
    const made = await fillInstallation(server.api);
    await server.inturn.stop();
    const path = (name: string) => join(server.settings.dataDir, name);
    const oldKey = readFileSync(path("encryption.key"), "utf8");
    if (killed === "after its commit")
      await succeed(ROTATE, envOf(server, { INTURN_ENCRYPTION_KEY: oldKey, INTURN_NEW_ENCRYPTION_KEY: NEW_KEY }));
    if (killed !== "never") {
      writeFileSync(path("encryption.key.next"), NEW_KEY);
      await expect(server.restart()).rejects.toThrow("Run `inturn rotate-encryption-key` to finish it");
    }

    expect((await succeed(ROTATE, envOf(server))).stdout).not.toMatch(/[\w+/]{43}=/);
    const keys = readdirSync(path("")).filter((name) => name.startsWith("encryption.key"));
    const [current, ...retired] = keys.sort().map((name) => readFileSync(path(name), "utf8"));
    expect(current).not.toBe(oldKey);
    expect(retired).toEqual([oldKey]);
    await server.restart();
    await expectToCarryOn(server.api, made);
  },
);

test.skipIf(!hasPostgres)("a server that missed a rotation seals nothing and takes no webhooks", async () => {
  const [server, rotated] = [
    await startTestServer("postgres"),
    await startTestServer("postgres", { encryptionKey: NEW_KEY }),
  ];
  const url = server.settings.databaseUrl;
  const [{ key_check }] = await query(rotated.settings.databaseUrl, "select key_check from inturn.meta");
  await query(url, "with ended as (delete from inturn.servers) update inturn.meta set key_check = $1", [key_check]);

  expect((await server.api.request("POST", "/v1/webhooks", { url: "http://127.0.0.1:9", events: ["*"] })).status).toBe(
    500,
  );
  await expect.poll(() => JSON.stringify(server.logs)).toContain("is not the key");
  expect(await query(url, "select from inturn.webhooks union all select from inturn.servers")).toEqual([]);
});

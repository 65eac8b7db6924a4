import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { createInturn } from "#dist/server/index";
import { apiAt, OPERATOR_KEY } from "../support/api.js";
import { createDatabase } from "../support/postgres.js";
import { CLI, startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "inturn-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "data");
}

test("the first start generates private keys, and prints only a path", async () => {
  const folder = newFolder();
  const server = await startServerProcess({
    INTURN_DATA_DIR: folder,
    INTURN_OPERATOR_KEY: undefined,
    INTURN_RETENSION: "1d",
  });
  onTestFinished(server.stop);
  const key = readFileSync(join(folder, "operator.key"), "utf8").trim();
  const api = apiAt(server.url, key);
  await api.post("/v1/events", { type: "a", data: 1 });
  for (const path of ["/healthz", "/readyz"]) expect(await api.get(path, { key: null })).toEqual({ status: "ok" });
  const output = server.output();
  expect([join(folder, "operator.key"), "INTURN_RETENSION", key].map((text) => output.includes(text))).toEqual([
    true,
    true,
    false,
  ]);
  const modeOf = (name: string) => (statSync(join(folder, name)).mode & 0o777).toString(8);
  expect(["", "operator.key", "encryption.key"].map(modeOf)).toEqual(["700", "600", "600"]);
  expect(readdirSync(folder).filter((name) => name.startsWith("inturn.db") && modeOf(name) !== "600")).toEqual([]);
});

// Where sh is dash, the shell would take the signal and die, but for the `exec` in the script.
test("`npm start` takes flags over variables, and ends with 0 on SIGTERM", async () => {
  const env = { PATH: process.env.PATH, INTURN_PORT: "overridden", npm_config_update_notifier: "false" };
  const npm = spawn("npm", ["start", "--silent", "--", "--port", "0", "--data-dir", newFolder()], {
    env,
    detached: true,
  });
  onTestFinished(() => {
    // The whole group that was started here, in case npm has left the server behind.
    try {
      process.kill(-npm.pid!, "SIGKILL");
    } catch {}
  });
  let url: string | undefined;
  for await (const line of createInterface(npm.stdout)) {
    url = JSON.parse(line).url;
    if (url) break;
  }
  await apiAt(url!).get("/healthz");
  npm.kill("SIGTERM");
  expect(await once(npm, "exit")).toEqual([0, null]);
  await expect(apiAt(url!).get("/healthz")).rejects.toThrow("fetch failed");
});

test.each([
  [["--retention", "soon"], /INTURN_RETENTION must be a duration/],
  [["--operator-key", OPERATOR_KEY], /unknown option/],
  [["--database-url", "postgres://u:hunter2@127.0.0.1:1/d"], /Set INTURN_DATABASE_URL/],
])("serve %j stops with a reason", async (flags, reason) => {
  const args = [CLI, "serve", "--port", "0", "--data-dir", newFolder(), ...flags];
  const [code, output] = await new Promise<any>((resolve) =>
    execFile(process.execPath, args, (error, stdout, stderr) => resolve([error?.code, stdout + stderr])),
  );
  expect(code).toBeGreaterThan(0);
  expect(output).toMatch(reason);
  expect(output).not.toMatch(/hunter2|\n\s+at /);
});

test("a folder serves one server at a time, and its generated keys last", async () => {
  const dataDir = newFolder();
  const server = await startTestServer("sqlite", { dataDir, operatorKey: undefined, encryptionKey: undefined });
  const api = server.api.as({ key: readFileSync(join(dataDir, "operator.key"), "utf8").trim() });
  await expect(createInturn(server.settings).start()).rejects.toThrow(/another|in use/i);
  const samePort = { ...server.settings, dataDir: newFolder(), port: new URL(server.url).port };
  await expect(createInturn(samePort).listen()).rejects.toThrow("INTURN_PORT");
  await expect(createInturn({ dataDir: join(dataDir, "operator.key") }).start()).rejects.toThrow("INTURN_DATA_DIR");
  await server.restart();
  await expect.poll(() => api.get("/v1/me")).toMatchObject({ role: "operator" });
});

test.each(STORES)("on %s, a wrong or lost encryption key stops the start, and harms nothing", async (store) => {
  const server = await startTestServer(store);
  const { encryptionKey } = server.settings;
  const { token } = await server.api.post("/v1/console-sessions", { token: OPERATOR_KEY });
  for (const key of [Buffer.alloc(32, 1).toString("base64"), undefined])
    await expect(server.restart({ encryptionKey: key })).rejects.toThrow("INTURN_ENCRYPTION_KEY");
  const statusOf = async (key: string) => (await server.api.request("GET", "/v1/me", undefined, { key })).status;
  await server.restart({ encryptionKey });
  await expect.poll(() => statusOf(token)).toBe(200);

  await server.restart({ operatorKey: "another operator key, with spaces" });
  await expect.poll(() => statusOf("another operator key, with spaces")).toBe(200);
  expect([await statusOf(OPERATOR_KEY), await statusOf(token)]).toEqual([401, 401]);
});

test.each(STORES)("on %s, SIGTERM lets an attempt finish, so a restart repeats nothing", async (store) => {
  const server = await startServerProcess({
    INTURN_DATABASE_URL: store === "postgres" ? await createDatabase() : undefined,
  });
  onTestFinished(server.stop);
  const sink = await startSink(() =>
    expect
      .poll(server.output)
      .toContain("Stopping")
      .then(() => 204),
  );
  await server.api.post("/v1/webhooks", { url: sink.url, events: ["*"] });
  await server.api.post("/v1/events/batch", { events: [1, 2].map((data) => ({ type: "a", data })) });
  await sink.next();
  expect(await server.kill("SIGTERM")).toBe(0);
  await server.restart();
  expect((await sink.next()).body.data).toBe(2);
});

import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { startProgram } from "../cli/run-cli.js";
import { codeBlocks, userProject } from "../client/user-project.js";
import { ENCRYPTION_KEY } from "../support/api.js";
import { freePort } from "../support/ports.js";
import { createDatabase, query } from "../support/postgres.js";
import { STORES } from "../support/test-server.js";

const [first, underExpress, underHttp, inTransaction] = codeBlocks("docs/library.md", "js");

function run(script: string, env = {}) {
  const cwd = userProject({ "main.mjs": script });
  for (const name of ["express", "pg"]) symlinkSync(resolve("node_modules", name), join(cwd, "node_modules", name));
  return startProgram(process.execPath, ["main.mjs"], { cwd, env });
}

test.each(STORES)("the first example publishes on %s, and its process ends by itself", async (store) => {
  const env = store === "postgres" ? { DATABASE_URL: await createDatabase(), ENCRYPTION_KEY } : {};
  // Whatever is still open after `stop` would keep the process for a while.
  const listWhatIsOpen = `await new Promise((resolve) => setTimeout(() => setImmediate(resolve), 100));
    console.log(process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP|MessagePort/.test(kind)));`;
  const { code, stdout, stderr } = await run(first + listWhatIsOpen, env).ended;
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/Published evt_\w+\n\[\]\n$/);

  if (store !== "postgres") return;
  expect(await run(inTransaction, env).ended).toMatchObject({ code: 0, stderr: "" });
  expect(await query(env.DATABASE_URL, "select data from inturn.outbox")).toEqual([{ data: '{"id":8}' }]);
});

test.each([
  ["Express", underExpress],
  ["node:http", underHttp],
])("the example for %s serves the API under its path", async (_, script) => {
  const PORT = await freePort();
  run(script, { PORT });
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${PORT}/hooks/v1/webhooks`)).status).toBe(401);
});

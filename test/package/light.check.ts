import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codeBlocks } from "../client/user-project.js";
import { startProgram } from "../receiver/program.js";
import { realSender } from "../receiver/sender.js";
import { newInbox, SECRET, STORES } from "../receiver/support.js";
import { freePort } from "../support/ports.js";
import { compileAndRun, manifest, NODE_TYPES, projectWith, run, tarballOf } from "./npm.js";

const NAMES = ["inturn-client", "inturn-receiver"];
const DRIVERS = { SQLite: "better-sqlite3", PostgreSQL: "pg" };

function startReadmeExample(name: string, cwd: string, env) {
  writeFileSync(join(cwd, "example.js"), codeBlocks(join(cwd, "node_modules", name, "README.md"), "js")[0]);
  return startProgram(process.execPath, ["example.js"], { cwd, env });
}

test.each(NAMES)("%s installs nothing else, and publint finds nothing", (name) => {
  const installed = readdirSync(join(projectWith([tarballOf(name)]), "node_modules"));
  expect(installed.filter((entry) => !entry.startsWith("."))).toEqual([name]);
  run(".", "node_modules/.bin/publint", "run", tarballOf(name), "--strict");
});

test("both have types that check, and the kit verifies and handles inline with no database", () => {
  const cwd = projectWith(NAMES.map(tarballOf), NODE_TYPES);
  expect(compileAndRun(cwd, "test/package/light.fixture.ts")).toBe("standard\n42.00\n204\n");
});

test.each(STORES)(
  "an inbox on %s names its missing driver, and with it gets what the client publishes",
  async (store) => {
    const driver = DRIVERS[store];
    const { client, env: senderEnv } = await realSender();
    const env = { ...senderEnv, PORT: await freePort(), INTURN_INBOX: await newInbox(store) };
    const cwd = projectWith([tarballOf("inturn-receiver")], { allowScripts: { "better-sqlite3": true } });
    const lacking = startReadmeExample("inturn-receiver", cwd, env);
    expect([await lacking.exited, lacking.stderr]).toEqual([1, expect.stringContaining(`npm install ${driver}`)]);

    run(cwd, "npm", "install", "--prefer-offline", `${driver}@${manifest.dependencies[driver]}`);
    const receiver = startReadmeExample("inturn-receiver", cwd, env);
    const url = `http://127.0.0.1:${env.PORT}/`;
    await expect.poll(async () => (await fetch(url)).status).toBe(405);
    await client.webhooks.create({ url, events: ["*"], secret: SECRET });
    expect(await startReadmeExample("inturn-client", projectWith([tarballOf("inturn-client")]), env).exited).toBe(0);
    await expect.poll(receiver.lines).toEqual(["Paid 42"]);
  },
);

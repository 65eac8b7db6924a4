import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sign } from "#dist/receiver/verify/index";
import { runCli, startProgram } from "../cli/run-cli.js";
import { codeBlocks, userProject } from "../client/user-project.js";
import { OPERATOR_KEY } from "../support/api.js";
import { startTestServer } from "../support/test-server.js";
import { ALL_TYPES } from "./suite.js";

const PAGE = "docs/destinations.md";
/** With loopback in place of each host, so that no name is looked up. */
const examples = codeBlocks(PAGE, "json").map((text) =>
  JSON.parse(text.replace(/(\/\/(?:[^@"]*@)?)[\w.-]+/g, "$1127.0.0.1")),
);

async function startCli() {
  const { url } = await startTestServer("sqlite", ALL_TYPES);
  const env = { INTURN_URL: url, INTURN_API_KEY: OPERATOR_KEY, INTURN_ORG: "default" };
  return (...args: string[]) => runCli(args, { env });
}

test("each example can be created from the command line, with its secret in a file", async () => {
  const run = await startCli();
  expect(examples).toHaveLength(3);
  for (const { url, events, ...settings } of examples) {
    const [[name, value]] = Object.entries(settings);
    const file = join(userProject({ "setting.json": JSON.stringify(value) }), "setting.json");
    const created = JSON.parse(
      (await run("webhooks", "create", "--url", url, "--events", events.join(), `--${name}`, `@${file}`, "--json"))
        .stdout,
    );
    expect(created[name]).toEqual(JSON.parse(JSON.stringify(value).replace("the-secret", "[redacted]")));
  }
});

test("each example can be imported, again with no change, and with a new secret", async () => {
  const run = await startCli();
  const file = join(userProject({}), "webhooks.jsonl");
  const lines = examples
    .map((fields, at) => JSON.stringify({ kind: "webhook", uid: `hook-${at}`, ...fields }))
    .join("\n");
  async function importing(text: string) {
    writeFileSync(file, text);
    const { stdout, stderr } = await run("import", file);
    return stdout + stderr;
  }
  expect(await importing(lines)).toMatch(/3 created/);
  expect(await importing(lines)).toMatch(/3 unchanged/);
  const redacted = lines.replaceAll("the-secret", "[redacted]");
  expect(await importing(redacted)).toMatch(/3 unchanged/);
  expect(await importing(redacted.replaceAll("127.0.0.1", "127.0.0.2"))).toMatch(/must be given again/);
  expect(await importing(lines.replaceAll("the-secret", "another"))).toMatch(/2 updated/);
});

test("the example verifies a message that has waited for days, and no altered one", async () => {
  const secret = `whsec_${Buffer.alloc(24, 1).toString("base64")}`;
  const attributes = await sign("{}", secret, { timestamp: Math.floor(Date.now() / 1000) - 3 * 86_400 });
  const main = `import { verifyMessage } from "./verify.mjs";
    for (const body of ["{}", "[]"])
      console.log(await verifyMessage(body, ${JSON.stringify(attributes)}, "${secret}").then(() => "good", () => "bad"));`;
  const cwd = userProject({ "verify.mjs": codeBlocks(PAGE, "js")[0], "main.mjs": main });
  expect(await startProgram(process.execPath, ["main.mjs"], { cwd }).ended).toMatchObject({ stdout: "good\nbad\n" });
});

import { expect, it } from "vitest";
import { userProject } from "../client/user-project.js";
import { freePort } from "../support/ports.js";
import { MAIN, runCli, startProgram } from "./run-cli.js";

it("loads no package but commander to start", async () => {
  const hook = `export function resolve(name, context, next) {
    if (!/^(\\.|node:|file:|commander$)/.test(name)) throw new Error("Loaded " + name);
    return next(name, context);
  }`;
  const register = 'import { register } from "node:module"; register("./hook.mjs", import.meta.url);';
  const cwd = userProject({ "hook.mjs": hook, "register.mjs": register });
  const { code, stdout, stderr } = await startProgram(
    process.execPath,
    ["--import", "./register.mjs", MAIN, "--help"],
    { cwd },
  ).ended;
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("Usage: inturn");
});

it.each([
  [["webhooks"], {}, "There is no operator.key"],
  [["webhooks"], { INTURN_API_KEY: "k" }, "ECONNREFUSED"],
  [["webhooks", "--server", "localhost:7117"], {}, "http or https URL"],
  [["webhooks", "create", "--events", "*"], {}, "--url"],
  [["send", "a.b", "{total: 1}"], {}, "must be JSON"],
  [["events", "--since", "2026-10-20T10:00"], {}, "with a zone"],
  [["listen", "--forward-to", "localhost:3000"], {}, "whole URL"],
])("fails %j with one line that names the cause", async (args, env, cause) => {
  const result = await runCli(args, { cwd: userProject(), env: { INTURN_PORT: String(await freePort()), ...env } });
  expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(result.stderr).toContain(cause);
});

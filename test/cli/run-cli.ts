import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { expect, onTestFinished } from "vitest";

export const MAIN = resolve("dist/cli/main.js");

export interface RunOptions {
  env?: Record<string, string>;
  cwd?: string;
}

/** Starts a program with none of this machine's settings. It ends with the test. */
export function startProgram(program: string, args: string[], { env, cwd = tmpdir() }: RunOptions = {}) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  const stop = () => {
    child.kill("SIGTERM");
    return ended;
  };
  onTestFinished(async () => void (await stop()));
  return {
    stdin: child.stdin,
    output,
    ended,
    stop,
    /** Gives the pattern's first group, once either stream has it. */
    async prints(pattern: RegExp) {
      await expect.poll(() => output.stdout + output.stderr).toMatch(pattern);
      return pattern.exec(output.stdout + output.stderr)![1]!;
    },
  };
}

export const startCli = (args: string[], options?: RunOptions) =>
  startProgram(process.execPath, [MAIN, ...args], options);

export function runCli(args: string[], options: RunOptions & { input?: string | Buffer } = {}) {
  const running = startCli(args, options);
  running.stdin.end(options.input);
  return running.ended;
}

/** The command line, set up for a new org on the server. */
export async function cliForNewOrg(server) {
  const { uid, client } = await server.newOrg();
  const env = { INTURN_URL: server.url, INTURN_API_KEY: server.key, INTURN_ORG: uid };
  const run = (...args: string[]) => runCli(args, { env });
  const json = async (...args: string[]) => {
    const { code, stdout, stderr } = await run(...args, "--json");
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  return { uid, client, env, run, json };
}

export const jsonLines = (rows: unknown[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

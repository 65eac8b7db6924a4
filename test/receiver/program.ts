import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { CLI } from "../support/server-process.js";
import { SECRET } from "./support.js";

export const inRepository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Runs a program with the test secret in its environment, until it ends or the test does. */
export function startProgram(command: string, args: string[], { env = {}, cwd = undefined, input = "" } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, INTURN_WEBHOOK_SECRET: SECRET, ...env } });
  const program = {
    stdout: "",
    stderr: "",
    exited: once(child, "close").then(([code]) => code),
    lines: () => program.stdout.split("\n").slice(0, -1),
    stop: (signal: NodeJS.Signals = "SIGTERM") => {
      child.kill(signal);
      return program.exited;
    },
    /** Waits for the line that says where it listens. */
    async url() {
      await expect.poll(() => program.stdout + program.stderr).toContain("Receiving on");
      return `http://127.0.0.1:${/Receiving on .*?(\d+)\n/.exec(program.stdout + program.stderr)[1]}`;
    },
  };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      program[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  onTestFinished(() => program.stop("SIGKILL"));
  return program;
}

export const startInturn = (args: string[], options?) => startProgram(process.execPath, [CLI, ...args], options);

export async function runInturn(args: string[], options?) {
  const program = startInturn(args, options);
  return { code: await program.exited, stdout: program.stdout, stderr: program.stderr };
}

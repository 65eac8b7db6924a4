import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const KEPT_OUTPUT = 4000;
const START_LIMIT_MS = 60_000;
const STOP_LIMIT_MS = 15_000;

export type Environment = Record<string, string>;

/** Starts a program that sees none of the caller's own Inturn settings, so that it cannot reach a real database. */
export function startProgram(command: string, args: string[], environment: Environment = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("INTURN_"));
  const env = { ...Object.fromEntries(inherited), ...environment };
  const child = spawn(command, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output = (output + chunk).slice(-KEPT_OUTPUT);
    });
  }
  const failure = (what: string) => new Error(`\`${[command, ...args].join(" ")}\` ${what}. Its output:\n${output}`);

  return {
    pid: child.pid ?? 0,
    output: () => output,
    async until(isReady: () => Promise<boolean>) {
      const deadline = performance.now() + START_LIMIT_MS;
      while (!(await isReady().catch(() => false))) {
        if (child.exitCode !== null || child.signalCode || performance.now() > deadline) throw failure("did not start");
        await sleep(10);
      }
    },
    async succeeded() {
      const [code] = await exited;
      if (code !== 0) throw failure(`ended with code ${code}`);
    },
    async stop() {
      child.kill("SIGTERM");
      const timer = setTimeout(() => child.kill("SIGKILL"), STOP_LIMIT_MS);
      await exited;
      clearTimeout(timer);
    },
  };
}

export type Program = ReturnType<typeof startProgram>;

export async function acceptsConnections(port: number) {
  const socket = connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
  return true;
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { apiAt, ENCRYPTION_KEY, LOOPBACK, OPERATOR_KEY } from "./api.js";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/**
 * Runs the real `inturn serve` on a free port, with loopback allowed. `env` adds to its settings, and `undefined`
 * unsets one. `restart` runs it again on the same port and data. `openFiles` limits its file descriptors.
 */
export async function startServerProcess(
  env: Record<string, string | undefined> = {},
  { openFiles }: { openFiles?: number } = {},
) {
  const ownFolder = env.INTURN_DATA_DIR ? undefined : mkdtempSync(join(tmpdir(), "inturn-"));
  const settings = {
    INTURN_PORT: "0",
    INTURN_DATA_DIR: ownFolder,
    INTURN_OPERATOR_KEY: OPERATOR_KEY,
    INTURN_ALLOW_NETWORKS: LOOPBACK,
    INTURN_ENCRYPTION_KEY: env.INTURN_DATABASE_URL && ENCRYPTION_KEY,
    ...env,
  };
  let output = "";

  async function launch() {
    const limit = openFiles ? ["-c", `ulimit -n ${openFiles} && exec "$0" "$@"`, process.execPath] : [];
    const child = spawn(openFiles ? "sh" : process.execPath, [...limit, CLI, "serve"], {
      env: { PATH: process.env.PATH, ...settings },
    });
    const exited = once(child, "close").then(([code]) => code as number | null);
    child.stderr.on("data", (chunk) => {
      output += chunk;
    });
    const url = await new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        output += `${line}\n`;
        const listening = JSON.parse(line).url;
        if (listening) resolve(listening);
      });
      void exited.then((code) => reject(new Error(`The server ended with ${code}: ${output}`)));
    });
    settings.INTURN_PORT = new URL(url).port;
    return { child, exited, url };
  }

  const removeFolder = () => ownFolder && rmSync(ownFolder, { recursive: true, force: true });
  let running = await launch().catch((error) => {
    removeFolder();
    throw error;
  });
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    running.child.kill(signal);
    return running.exited;
  };
  return {
    url: running.url,
    key: settings.INTURN_OPERATOR_KEY,
    dataDir: settings.INTURN_DATA_DIR as string,
    api: apiAt(running.url, settings.INTURN_OPERATOR_KEY),
    get child() {
      return running.child;
    },
    /** All that it has written, over all its runs. */
    output: () => output,
    /** Resolves with the exit code. */
    kill,
    async restart() {
      await kill();
      running = await launch();
    },
    /** Ends it, and removes its folder. */
    async stop() {
      await kill();
      removeFolder();
    },
  };
}

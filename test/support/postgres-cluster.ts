import { execFile, execFileSync } from "node:child_process";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "./ports.js";
import { programs } from "./programs.js";

/** PostgreSQL and pgbouncer refuse to run as root. */
export function unprivilegedFolder(prefix: string) {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  if (process.getuid?.() !== 0) return { folder, owner: {} };
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  const owner = { uid: id("-u"), gid: id("-g") };
  chownSync(folder, owner.uid, owner.gid);
  return { folder, owner };
}

/** Starts a private cluster on a loopback port. `settings` are `name=value` pairs. With `standbyOf` it follows that port. */
export async function startCluster(settings: string[] = [], standbyOf?: number) {
  const { PostgreSQL } = programs;
  if (!PostgreSQL) throw new Error("PostgreSQL is not installed: pg_ctl was not found.");
  const { folder, owner } = unprivilegedFolder("inturn-postgres-");
  const port = await freePort();
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(dirname(PostgreSQL), program), ["-D", "data", ...args], { cwd: folder, ...owner });
  const options = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", ...settings];
  const start = () => run("pg_ctl", "start", "-w", "-l", "log", "-o", options.map((pair) => `-c ${pair}`).join(" "));
  const stop = (mode: "fast" | "immediate" = "fast") => run("pg_ctl", "stop", "-w", "-m", mode);

  if (standbyOf)
    await run("pg_basebackup", "-h", "127.0.0.1", "-p", `${standbyOf}`, "-U", "postgres", "-R", "-c", "fast", "-N");
  else await run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync");
  await start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    port,
    start,
    promote: () => run("pg_ctl", "promote", "-w"),
    stop,
    async remove() {
      await stop("immediate").catch(() => {});
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

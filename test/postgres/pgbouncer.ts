import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { freePort } from "../support/ports.js";
import { query } from "../support/postgres.js";
import { unprivilegedFolder } from "../support/postgres-cluster.js";
import { programs } from "../support/programs.js";

/** Gives the URL of the same database behind pgbouncer in transaction mode. */
export async function startPgbouncer({ expect, onTestFinished }: TestContext, databaseUrl: string, settings = "") {
  const url = new URL(databaseUrl);
  const { folder, owner } = unprivilegedFolder("inturn-pgbouncer-");
  const port = await freePort();
  writeFileSync(
    join(folder, "pgbouncer.ini"),
    `[databases]
* = host=127.0.0.1 port=${url.port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
${settings}`,
  );
  const child = spawn(programs.pgbouncer, ["pgbouncer.ini"], { cwd: folder, stdio: "ignore", ...owner });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true });
  });
  url.port = String(port);
  await expect.poll(() => query(url.href, "select")).toHaveLength(1);
  return url.href;
}

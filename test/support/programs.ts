import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

const DEBIAN_RABBITMQ = "/usr/lib/rabbitmq/bin/rabbitmq-server";
const DEBIAN_POSTGRES = "/usr/lib/postgresql";

/** Looks on PATH, and where Debian keeps the server programs that it leaves off PATH. */
export function findProgram(...names: string[]) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort().reverse() : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN_POSTGRES, version, "bin")),
    ...(process.env.PATH ?? "").split(delimiter),
    "/usr/sbin",
  ];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** Debian's packages are for its own Python, which need not be the first on PATH. */
function pythonWith(module: string) {
  const hasIt = (python?: string) =>
    python && spawnSync(python, ["-c", `import importlib.util as u; exit(not u.find_spec("${module}"))`]).status === 0;
  return ["/usr/bin/python3", findProgram("python3")].find(hasIt);
}

/** The programs that parts of the suite need. Tests skip on `undefined`; the global setup reports it. */
export const programs = {
  PostgreSQL: findProgram("pg_ctl"),
  pgbouncer: findProgram("pgbouncer"),
  Chromium: findProgram("chromium", "chromium-browser", "google-chrome"),
  Python: findProgram("python3"),
  Go: findProgram("go"),
  psycopg: pythonWith("psycopg"),
  OpenSSL: findProgram("openssl"),
  nginx: findProgram("nginx"),
  Caddy: findProgram("caddy"),
  moto: findProgram("moto_server"),
  // The one that Debian puts on PATH runs the machine's own broker, as another user.
  RabbitMQ: [DEBIAN_RABBITMQ].find(existsSync) ?? findProgram("rabbitmq-server"),
  epmd: findProgram("epmd"),
  curl: findProgram("curl"),
  promtool: findProgram("promtool"),
  jq: findProgram("jq"),
};

import { startCluster } from "./postgres-cluster.js";
import { programs } from "./programs.js";

export default async function setup(project) {
  const missing = Object.keys(programs).filter((name) => !programs[name]);
  if (missing.length > 0 && process.env.CI) throw new Error(`CI runs every test. Install: ${missing.join(", ")}.`);

  const cluster = programs.PostgreSQL
    ? await startCluster(["fsync=off", "max_connections=300", "max_prepared_transactions=2"])
    : undefined;
  project.provide("postgresUrl", cluster?.url);
  return async () => {
    await cluster?.remove();
    for (const name of missing) console.warn(`Skipped the tests that need ${name}: it is not installed.`);
  };
}

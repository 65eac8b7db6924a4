import { startCluster } from "../test/support/postgres-cluster.js";
import { programs } from "../test/support/programs.js";
import { type Run, Skipped } from "./drill.js";

/** A private cluster with PostgreSQL's default durability, for the length of the drill. */
export async function startPostgres(run: Run) {
  if (!programs.PostgreSQL) throw new Skipped("PostgreSQL is not installed: pg_ctl was not found.");
  const cluster = await startCluster();
  run.defer(() => cluster.remove());
  return cluster;
}

import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import pg from "pg";
import { freePort } from "../../test/support/ports.js";
import { startCluster } from "../../test/support/postgres-cluster.js";
import { findProgram } from "../../test/support/programs.js";
import { acceptsConnections, type Environment, startProgram } from "../system/program.js";
import type { Trial } from "../trial.js";

/** Where one server keeps its data. It outlives the server's restarts. */
export interface Storage {
  environment: Environment;
  /** The database server, if there is one. */
  pid?: number;
  bytes?(): Promise<number>;
  /** What must be kept for as long as an old snapshot is read: SQLite's log, or PostgreSQL's dead rows. */
  leftovers?(): Promise<Record<string, number>>;
  /** Begins a read, as a backup does, and gives the call that ends it. */
  holdSnapshot?(): Promise<() => unknown>;
  vacuum?(): Promise<unknown>;
  checkpoint?(): Promise<unknown>;
}

export async function openFolder(trial: Trial): Promise<Storage> {
  const folder = trial.folder();
  const file = join(folder, "inturn.db");
  return {
    environment: { INTURN_DATA_DIR: folder },
    bytes: async () => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0),
    leftovers: async () => ({ "Log, MB": statSync(`${file}-wal`).size / 2 ** 20 }),
    async holdSnapshot() {
      const reader = new Sqlite(file, { readonly: true }).exec("begin; select * from meta");
      return () => reader.close();
    },
  };
}

// Durable as installed. The memory and WAL sizes are what anyone would raise first, and are the same for all.
const POSTGRES_SETTINGS = ["fsync=on", "synchronous_commit=on", "shared_buffers=1GB", "max_wal_size=4GB"];

export async function openPostgres(trial: Trial): Promise<Storage> {
  const { url, remove } = await startCluster(POSTGRES_SETTINGS);
  trial.atEnd(remove);
  const client = new pg.Client(url);
  await client.connect();
  trial.atEnd(() => client.end());
  const numberFrom = async (expression: string) =>
    Number.parseInt((await client.query(`select ${expression} as value`)).rows[0].value, 10);
  return {
    environment: {
      INTURN_DATA_DIR: trial.folder(),
      INTURN_DATABASE_URL: url,
      INTURN_ENCRYPTION_KEY: randomBytes(32).toString("base64"),
    },
    pid: await numberFrom("pg_read_file('postmaster.pid')"),
    bytes: () => numberFrom("pg_database_size(current_database())"),
    leftovers: async () => ({ "Dead rows": await numberFrom("(select sum(n_dead_tup) from pg_stat_user_tables)") }),
    async holdSnapshot() {
      const reader = new pg.Client(url);
      await reader.connect();
      trial.atEnd(() => reader.end());
      await reader.query("begin isolation level repeatable read read only; select from inturn.meta");
      return () => reader.query("commit");
    },
    vacuum: () => client.query("vacuum"),
    checkpoint: () => client.query("checkpoint"),
  };
}

export async function openRedis(trial: Trial): Promise<Storage> {
  const command = findProgram("redis-server");
  if (!command) throw new Error("redis-server was not found. Install it, or leave bullmq out of --contenders.");
  const port = await freePort();
  const settings = {
    bind: "127.0.0.1",
    port: String(port),
    dir: trial.folder(),
    // The only mode in which an acknowledged job survives a power cut. Snapshots would add nothing to it.
    appendonly: "yes",
    appendfsync: "always",
    save: "",
    // With the default of 64 MB, Redis would fork to rewrite its log several times in every run.
    "auto-aof-rewrite-min-size": "4gb",
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const redis = startProgram(command, args);
  trial.atEnd(redis.stop);
  await redis.until(() => acceptsConnections(port));
  return { environment: { REDIS_PORT: String(port) }, pid: redis.pid };
}

import type { Cipher } from "../core/cipher.js";
import type { Connection } from "../core/transaction.js";
import { migrateSchema } from "../postgres/backend.js";
import { connectionOn, LOCKS } from "../postgres/connection.js";
import { BEGIN_WRITE, Pool, type Query } from "../postgres/pool.js";
import { SqliteDatabase } from "../sqlite/database.js";
import type { StoreLocation } from "../store.js";

// Maintenance runs in one transaction with no server at work, so an interrupted run has changed nothing.

const QUERY_TIMEOUT_MS = 3_600_000;

/** The caller holds the folder's lock. */
export async function withSqlite<Result>(
  file: string,
  cipher: Cipher,
  work: (database: SqliteDatabase) => Promise<Result>,
): Promise<Result> {
  const database = new SqliteDatabase(file, { readonly: false });
  try {
    await database.migrate(cipher, Date.now());
    return await database.transact("immediate", async (commit) => {
      const result = await work(database);
      commit();
      return result;
    });
  } finally {
    database.native.close();
  }
}

async function shutOutServers(query: Query): Promise<void> {
  const refuseLeases = async () => {
    const { rows } = await query<{ seconds: number | null }>(
      "select ceil(extract(epoch from max(expires_at) - clock_timestamp()))::float8 as seconds from servers",
    );
    const seconds = rows[0]?.seconds ?? 0;
    if (seconds <= 0) return;
    throw new Error(
      `An Inturn server is using this database. Stop them all first. One that was killed counts for ${seconds} more seconds.`,
    );
  };
  // Asked before the locks too, so that a refusal holds up no running server.
  await refuseLeases();
  await query(`select pg_advisory_xact_lock(${LOCKS.writers}); lock table servers`);
  await refuseLeases();
  await query("delete from servers; delete from signals");
}

/** Creates the schema if need be, and says so in `wasEmpty`. */
export async function withPostgres<Result>(
  url: string,
  cipher: Cipher,
  work: (query: Query, wasEmpty: boolean) => Promise<Result>,
): Promise<Result> {
  const pool = new Pool(url, 1, QUERY_TIMEOUT_MS);
  const begin = `${BEGIN_WRITE} set local enable_seqscan = on; set local synchronous_commit = on;
    set local idle_in_transaction_session_timeout = '10min'; set local statement_timeout = 0`;
  try {
    return await pool.transact(begin, async (query) => {
      const wasEmpty = await migrateSchema(query, cipher, Date.now());
      await shutOutServers(query);
      const result = await work(query, wasEmpty);
      await query("commit");
      return result;
    });
  } catch (error) {
    const { cause } = error as Error;
    throw cause instanceof Error ? new Error(`PostgreSQL cannot be reached or written to: ${cause.message}`) : error;
  } finally {
    await pool.close();
  }
}

export function withDatabase<Result>(
  location: StoreLocation,
  cipher: Cipher,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  if ("sqliteFile" in location) return withSqlite(location.sqliteFile, cipher, ({ connection }) => work(connection));
  return withPostgres(location.postgresUrl, cipher, (query, wasEmpty) => {
    if (wasEmpty) throw new Error("INTURN_DATABASE_URL names a database that holds no data of Inturn's.");
    return work(connectionOn(query));
  });
}

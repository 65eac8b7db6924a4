import type { Cipher } from "../core/cipher.js";
import type { Connection } from "../core/transaction.js";
import { connectionOn } from "../postgres/connection.js";
import { Database } from "../postgres/database.js";
import { shutOutServers } from "../postgres/leases.js";
import { FOR_LONG_WORK, LONG_QUERY_TIMEOUT_MS, migrateSchema } from "../postgres/migration.js";
import { BEGIN_UNCHECKED, Pool, type Query } from "../postgres/pool.js";
import { SqliteDatabase } from "../sqlite/database.js";
import type { StoreLocation } from "../store.js";

// Maintenance runs in one transaction with no server at work, so an interrupted run has changed nothing.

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

/** Creates the schema if need be, and says so in `wasEmpty`. */
export async function withPostgres<Result>(
  url: string,
  cipher: Cipher,
  work: (query: Query, wasEmpty: boolean) => Promise<Result>,
): Promise<Result> {
  const database = new Database(url);
  try {
    return await new Pool(database, 1, LONG_QUERY_TIMEOUT_MS).transact(
      BEGIN_UNCHECKED + FOR_LONG_WORK,
      async (query) => {
        const wasEmpty = await migrateSchema(query, cipher, Date.now());
        await shutOutServers(query, "An Inturn server is using this database.");
        const result = await work(query, wasEmpty);
        await query("commit");
        return result;
      },
    );
  } catch (error) {
    const { cause } = error as Error;
    throw cause instanceof Error ? new Error(`PostgreSQL cannot be reached or written to: ${cause.message}`) : error;
  } finally {
    await database.close();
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

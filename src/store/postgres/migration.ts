import { setTimeout as sleep } from "node:timers/promises";
import type { Supervisor } from "../backend.js";
import type { Cipher } from "../core/cipher.js";
import { CURRENT_FORMAT, migrate } from "../formats/migrate.js";
import { connectionOn, LOCKS } from "./connection.js";
import type { Database } from "./database.js";
import { adoptCluster } from "./failover.js";
import { ServersAtWork, shutOutServers } from "./leases.js";
import { BEGIN_UNCHECKED, failedWith, Pool, type Query } from "./pool.js";

export const LONG_QUERY_TIMEOUT_MS = 3_600_000;
/** The settings of a transaction that may rewrite whole tables. */
export const FOR_LONG_WORK = `set local enable_seqscan = on; set local synchronous_commit = on;
  set local idle_in_transaction_session_timeout = '10min'; set local statement_timeout = 0;`;
const TRY_AGAIN_MS = 1000;

async function prepareForUpgrade(query: Query): Promise<void> {
  const { format } = await connectionOn(query).db.selectFrom("meta").select("format").executeTakeFirstOrThrow();
  if (format >= CURRENT_FORMAT) return;
  // The application's own publishes queue behind a lock that is being waited for, so none is waited for long.
  await query(`${FOR_LONG_WORK} set local lock_timeout = '1s'`);
  await shutOutServers(
    query,
    `This release must change the database from format ${format} to ${CURRENT_FORMAT}, which the servers that are using it cannot read.`,
  );
}

/** Takes the migration lock until the transaction ends. True if the schema had no tables before. */
export async function migrateSchema(query: Query, cipher: Cipher, now: number): Promise<boolean> {
  await query(`select pg_advisory_xact_lock(${LOCKS.migration})`);
  const { rows } = await query<{ has_schema: boolean; has_meta: boolean; encoding: string }>(`
      select exists (select from pg_namespace where nspname = 'inturn') as has_schema,
        exists (select from pg_tables where schemaname = 'inturn' and tablename = 'meta') as has_meta,
        current_setting('server_encoding') as encoding`);
  if (rows[0]?.encoding !== "UTF8")
    throw new Error("INTURN_DATABASE_URL names a database whose encoding is not UTF8. Use one that is.");
  if (!rows[0].has_schema) await query("create schema inturn");
  const isEmpty = !rows[0].has_meta;
  if (!isEmpty) await prepareForUpgrade(query);
  await migrate({ kind: "postgres", db: connectionOn(query).db, runScript: query, isEmpty, cipher, now });
  return isEmpty;
}

function reasonToWait(error: unknown): string | undefined {
  if (error instanceof ServersAtWork) return `${error.reason} It starts once they have stopped.`;
  if (failedWith(error, "lockTimeout"))
    return "This release must change the database, but an open transaction is using Inturn's tables. It starts once that has ended.";
  return undefined;
}

/** Makes the database ready for this release. A server, which has a supervisor, waits for whatever is in the way. */
export async function prepareDatabase(database: Database, cipher: Cipher, now: () => number, supervisor?: Supervisor) {
  const pool = new Pool(database, 1, LONG_QUERY_TIMEOUT_MS);
  for (let told: string | undefined; ; ) {
    try {
      return await pool.transact(BEGIN_UNCHECKED, async (query) => {
        await migrateSchema(query, cipher, now());
        const news = await adoptCluster(query, now());
        await query("commit");
        if (news) supervisor?.warn(news);
      });
    } catch (error) {
      const reason = reasonToWait(error);
      if (!reason || !supervisor) throw error;
      if (reason !== told) supervisor.warn(reason);
      told = reason;
      await sleep(TRY_AGAIN_MS);
      supervisor.signal.throwIfAborted();
    } finally {
      await pool.closeIdle();
    }
  }
}

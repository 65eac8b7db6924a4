import { Problem } from "../../protocol/problem.js";
import type { Backend } from "../backend.js";
import type { Cipher } from "../core/cipher.js";
import { createMemory, type StoreConfig } from "../core/transaction.js";
import { migrate } from "../formats/migrate.js";
import { type Call, type Committed, isWrite, runOperation, type StoreOperationName } from "../operations.js";
import { isQuery } from "../query-names.js";
import { connectionOn, LOCKS } from "./connection.js";
import { Coordinator } from "./coordinator.js";
import { BEGIN_READ, BEGIN_WRITE, Pool, type Query } from "./pool.js";
import { signalStatement } from "./signals.js";

const POOL_SIZE = 6;

function beginFor(name: StoreOperationName): string {
  if (!isWrite(name)) return BEGIN_READ;
  if (name === "raiseFeedFloor") return BEGIN_WRITE;
  // An answer promises that the write is on disk, even where the database's default is not to wait for that.
  return `${BEGIN_WRITE} select pg_advisory_xact_lock_shared(${LOCKS.writers}),
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end`;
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
  await migrate({
    kind: "postgres",
    db: connectionOn(query).db,
    runScript: query,
    isEmpty: !rows[0].has_meta,
    cipher,
    now,
  });
  return !rows[0].has_meta;
}

export async function openPostgres(url: string, config: StoreConfig, now: number): Promise<Backend> {
  const pool = new Pool(url, POOL_SIZE);
  // Management calls and lists have connections of their own, so that a burst of them cannot starve sending.
  const callersPool = new Pool(url, POOL_SIZE);
  const memory = createMemory(config);
  let coordinator: Coordinator | undefined;
  try {
    await pool.transact(BEGIN_WRITE, (query) => migrateSchema(query, memory.cipher, now).then(() => query("commit")));
  } catch (error) {
    await pool.close();
    if (!(error instanceof Problem)) throw error;
    throw new Error(`INTURN_DATABASE_URL cannot be reached: ${(error.cause as Error).message}`);
  }

  function run(call: Call, onCommitting = () => {}): Promise<Committed> {
    return (call.actor || isQuery(call.name) ? callersPool : pool).transact(beginFor(call.name), (query) =>
      runOperation(connectionOn(query), memory, call, (changes) => {
        onCommitting();
        return query(`${signalStatement(changes, coordinator)} commit`).catch((error) => {
          coordinator?.mayHaveCommitted(changes);
          throw error;
        });
      }),
    );
  }

  /** Each append begins while the one before it commits. So they keep their order, and the lock is never left idle. */
  let appendsTurn = Promise.resolve();
  function runInTurn(call: Call): Promise<Committed> {
    const turn = appendsTurn;
    let pass = () => {};
    appendsTurn = new Promise((resolve) => {
      pass = resolve;
    });
    return turn.then(() => run(call, pass)).finally(pass);
  }

  return {
    run: (call) => (call.name === "append" ? runInTurn(call) : run(call)),
    async join(member) {
      coordinator = new Coordinator(url, member, memory.cipher);
      await coordinator.start();
      return coordinator;
    },
    close: async () => void (await Promise.all([pool.close(), callersPool.close()])),
  };
}

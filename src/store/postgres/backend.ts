import { Problem } from "../../protocol/problem.js";
import type { Backend, Supervisor } from "../backend.js";
import { createMemory, type StoreConfig } from "../core/transaction.js";
import { type Call, type Committed, isWrite, runOperation, type StoreOperationName } from "../operations.js";
import { isQuery } from "../query-names.js";
import { connectionOn, LOCKS } from "./connection.js";
import { Coordinator } from "./coordinator.js";
import { Database } from "./database.js";
import { prepareDatabase } from "./migration.js";
import { BEGIN_READ, BEGIN_WRITE, Pool } from "./pool.js";
import { signalStatement } from "./signals.js";

const POOL_SIZE = 6;

function beginFor(name: StoreOperationName): string {
  if (!isWrite(name)) return BEGIN_READ;
  if (name === "raiseFeedFloor") return BEGIN_WRITE;
  // An answer promises that the write is on disk, even where the database's default is not to wait for that.
  return `${BEGIN_WRITE} select pg_advisory_xact_lock_shared(${LOCKS.writers}),
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end`;
}

export async function openPostgres(
  { postgresUrl, supervisor }: { postgresUrl: string; supervisor?: Supervisor | undefined },
  config: StoreConfig,
  now: () => number,
): Promise<Backend> {
  const database = new Database(postgresUrl);
  const pool = new Pool(database, POOL_SIZE);
  // Management calls and lists have connections of their own, so that a burst of them cannot starve sending.
  const callersPool = new Pool(database, POOL_SIZE);
  const memory = createMemory(config);
  let coordinator: Coordinator | undefined;
  try {
    await prepareDatabase(database, memory.cipher, now, supervisor);
  } catch (error) {
    await database.close();
    if (!(error instanceof Problem)) throw error;
    throw new Error(`INTURN_DATABASE_URL cannot be reached: ${(error.cause as Error).message}`);
  }

  function run(call: Call, onCommitting = () => {}): Promise<Committed> {
    return (call.actor || isQuery(call.name) ? callersPool : pool).transact(beginFor(call.name), (query) =>
      runOperation(connectionOn(query), memory, call, (changes) => {
        onCommitting();
        return query(`${signalStatement(changes, coordinator?.sender)} commit`).catch((error) => {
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
      const forget = () => void Object.assign(memory, createMemory(config));
      coordinator = new Coordinator({ database, member, cipher: memory.cipher, now, supervisor, forget });
      await coordinator.start();
      return coordinator;
    },
    close: () => database.close(),
  };
}

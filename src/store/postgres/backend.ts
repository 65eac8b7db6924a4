import { Problem } from "../../protocol/problem.js";
import type { Backend, Supervisor } from "../backend.js";
import type { Traits } from "../core/operation.js";
import { type Changes, createMemory, type StoreConfig } from "../core/transaction.js";
import { type Committed, operationOf, runStep, type Step } from "../scheduling/calls.js";
import { Scheduler } from "../scheduling/scheduler.js";
import { connectionOn, LOCKS } from "./connection.js";
import { Coordinator } from "./coordinator.js";
import { Database } from "./database.js";
import { prepareDatabase } from "./migration.js";
import { BEGIN_READ, BEGIN_UNCHECKED, BEGIN_WRITE, CHECK_DATABASE, Pool } from "./pool.js";
import { signalStatement } from "./signals.js";

/** Each kind of operation has connections of its own, so that a burst of lists cannot starve publishing or sending. */
const SLOTS_OF_KIND = {
  // An org's writes need its lock, so a second at once could only wait.
  write: { slots: 4, slotsPerOrg: 1 },
  lookup: { slots: 4, slotsPerOrg: 2 },
  query: { slots: 4, slotsPerOrg: 2 },
};

function beginFor({ kind, excludesWriters }: Traits<unknown>): string {
  if (kind !== "write") return BEGIN_READ;
  if (excludesWriters) return BEGIN_WRITE;
  // An answer promises that the write is on disk, even where the database's default is not to wait for that.
  // The check comes after the lock, which a migration may have held.
  return `${BEGIN_UNCHECKED} select pg_advisory_xact_lock_shared(${LOCKS.writers}),
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end;
    ${CHECK_DATABASE}`;
}

export async function openPostgres(
  { postgresUrl, supervisor }: { postgresUrl: string; supervisor?: Supervisor | undefined },
  config: StoreConfig,
  now: () => number,
  onCommit: (changes: Changes) => void,
): Promise<Backend> {
  const database = new Database(postgresUrl);
  const memory = createMemory(config);
  let coordinator: Coordinator | undefined;
  try {
    await prepareDatabase(database, memory.cipher, now, supervisor);
  } catch (error) {
    await database.close();
    if (!(error instanceof Problem)) throw error;
    throw new Error(`INTURN_DATABASE_URL cannot be reached: ${(error.cause as Error).message}`);
  }

  function execute(pool: Pool, step: Step): Promise<Committed> {
    return pool.transact(beginFor(operationOf(step)), (query) =>
      runStep(connectionOn(query), memory, step, (changes) =>
        query(`${signalStatement(changes, coordinator?.sender)} commit`).catch((error) => {
          coordinator?.mayHaveCommitted(changes);
          throw error;
        }),
      ),
    );
  }

  function schedulerFor(kind: keyof typeof SLOTS_OF_KIND): Scheduler {
    const pool = new Pool(database, SLOTS_OF_KIND[kind].slots);
    return new Scheduler({ ...SLOTS_OF_KIND[kind], execute: (step) => execute(pool, step), onCommit });
  }
  const schedulers = { write: schedulerFor("write"), lookup: schedulerFor("lookup"), query: schedulerFor("query") };

  return {
    run: (call, signal) => schedulers[operationOf(call).kind].run(call, signal),
    async join(member) {
      coordinator = new Coordinator({ database, member, cipher: memory.cipher, now, supervisor });
      await coordinator.start();
      return coordinator;
    },
    close: async () =>
      void (await Promise.all([...Object.values(schedulers).map((each) => each.close()), database.close()])),
  };
}

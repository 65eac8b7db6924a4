import { setImmediate as nextTurn } from "node:timers/promises";
import { POSTGRES_URL } from "../../protocol/postgres-url.js";
import { find, IN_LIST, waiting } from "./statements.js";
import type { ClaimedRow, Driver, NewEntry, State } from "./types.js";

const KEEP_BODIES_MS = 35 * 86_400_000;
const PRUNE_BATCH = 500;

export interface DeadRow {
  position: number;
  queue: string;
  facts: string;
  body: string;
  attempts: number;
  error: string;
  finished_at: number;
}

/** `inturn-receiver` comes with neither database's package, so that a user installs only the one in use. */
function explainMissing(name: string, database: string) {
  return (cause: NodeJS.ErrnoException): never => {
    if (cause.code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new Error(`On ${database} it needs the package ${name}. Run: npm install ${name}`, { cause });
  };
}

export async function openInbox<Db>(location: string, concurrency: number, longestClaimMs: number): Promise<Inbox<Db>> {
  let driver: Driver<unknown> | undefined;
  try {
    if (POSTGRES_URL.test(location)) {
      const { PostgresDriver } = await import("./postgres.js").catch(explainMissing("pg", "PostgreSQL"));
      const postgres = new PostgresDriver(location, concurrency, longestClaimMs);
      driver = postgres;
      await postgres.migrate();
    } else {
      const { SqliteDriver } = await import("./sqlite.js").catch(explainMissing("better-sqlite3", "SQLite"));
      driver = new SqliteDriver(location);
    }
    return new Inbox(driver as Driver<Db>);
  } catch (cause) {
    await driver?.close();
    throw new Error(`The inbox cannot be opened: ${(cause as Error).message}`, { cause });
  }
}

/** The operations that need no transaction, and so are the same on both databases. */
export class Inbox<Db> {
  constructor(readonly driver: Driver<Db>) {}

  async stateOf(entry: NewEntry): Promise<State | undefined> {
    return (await this.driver.query<{ state: State }>(...find(entry)))[0]?.state;
  }

  /** The events behind a queue's head, in their order. A body over `bodyBytes` is left out. */
  waiting(queue: string, limit: number, bodyBytes: number) {
    return this.driver.query<Omit<ClaimedRow, "body"> & { body: string | null }>(...waiting(queue, limit, bodyBytes));
  }

  async countPending(): Promise<number> {
    const sql = "select count(*) as count from inturn_inbox_events where state = 'pending'";
    return Number((await this.driver.query<{ count: unknown }>(sql, []))[0]?.count);
  }

  /** When the first retry after `now` is due. */
  async nextDueAt(now: number): Promise<number | undefined> {
    const sql = "select due_at from inturn_inbox_events where due_at > ? order by due_at limit 1";
    return (await this.driver.query<{ due_at: number }>(sql, [now]))[0]?.due_at;
  }

  deadLetters(afterPosition: number, limit: number): Promise<DeadRow[]> {
    const sql = `select position, queue, facts, body, attempts, error, finished_at
      from inturn_inbox_events join inturn_inbox_bodies using (position)
      where state = 'dead' and position > ? order by position limit ?`;
    return this.driver.query(sql, [afterPosition, limit]);
  }

  /** Revives the dead letters with this id, or all of them, oldest first. Counts them. */
  async retry(id?: string): Promise<number> {
    const sql = `select position, queue from inturn_inbox_events
      where state = 'dead' ${id === undefined ? "" : "and id = ?"} order by created_at, position`;
    const rows = await this.driver.query<DeadRow>(sql, id === undefined ? [] : [id]);
    for (const { position, queue } of rows) await this.driver.revive(position, queue);
    return rows.length;
  }

  async readSetting(name: string): Promise<string | undefined> {
    const sql = "select value from inturn_inbox_settings where name = ?";
    return (await this.driver.query<{ value: string }>(sql, [name]))[0]?.value;
  }

  async saveSetting(name: string, value: string): Promise<void> {
    const sql = `insert into inturn_inbox_settings values (?, ?)
      on conflict (name) do update set value = excluded.value returning name`;
    await this.driver.query(sql, [name, value]);
  }

  /** Drops old handled bodies. Ids and marks stay, since a paused webhook's backlog can arrive later still. */
  async prune(now: number, signal: AbortSignal): Promise<void> {
    const old = "select position from inturn_inbox_events where state = 'done' and finished_at < ? limit ?";
    while (!signal.aborted) {
      const rows = await this.driver.query<{ position: number }>(old, [now - KEEP_BODIES_MS, PRUNE_BATCH]);
      if (rows.length === 0) return;
      const positions = rows.map(({ position }) => position);
      const these = `where position ${IN_LIST} returning position`;
      await this.driver.query(`delete from inturn_inbox_bodies ${these}`, [positions]);
      await this.driver.query(`update inturn_inbox_events set finished_at = null ${these}`, [positions]);
      await nextTurn();
    }
  }
}

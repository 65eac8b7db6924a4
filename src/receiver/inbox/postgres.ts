import pg from "pg";
import { CREATE_SETTINGS, createTables, READ_FORMAT, refuseNewerFormat } from "./schema.js";
import * as statements from "./statements.js";
import type { Claim, ClaimedRow, ClaimTarget, Driver, NewEntry, Outcome, PostgresTransaction } from "./types.js";

const CONNECT_TIMEOUT_MS = 5000;
/** Few enough to fit PostgreSQL's default lock table, at two locks an event. */
const ENTRIES_PER_TRANSACTION = 25;
/** Sorted, so that two callers never wait for each other. */
const LOCK = `select pg_advisory_xact_lock(key) from (
  select distinct hashtextextended('inturn_inbox ' || name, 0) as key from unnest(?::text[]) name order by 1) keys`;
/** A sender that has had its 2xx never sends again, so a commit waits for the disk whatever the database's default. */
const BEGIN_DURABLE = `begin isolation level read committed;
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;

async function run<Row>(client: pg.Pool | pg.PoolClient, [sql, values]: statements.Statement): Promise<Row[]> {
  let count = 0;
  const numbered = sql.replaceAll("?", () => `$${++count}`);
  return (await client.query(numbered, values)).rows;
}

/** Orders changes to a queue, so that an event added while its predecessor finishes is not left waiting. */
const lock = (client: pg.PoolClient, names: string[]) => run(client, [LOCK, [names]]);

function createPool(connectionString: string, max: number): pg.Pool {
  const pool = new pg.Pool({ connectionString, max, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, keepAlive: true });
  // A lost connection also fails its next query, which is where it is dealt with.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

async function inTransaction<T>(pool: pg.Pool, work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  try {
    await client.query(BEGIN_DURABLE);
    const result = await work(client);
    await client.query("commit");
    client.release();
    return result;
  } catch (error) {
    client.release(true);
    throw error;
  }
}

/** A claim is an open transaction that locks the event's row, so it ends at once when its process dies. */
function hold(client: pg.PoolClient, row: ClaimedRow): Claim<PostgresTransaction> {
  let committed = false;
  return {
    row,
    async settle(outcome: Outcome<PostgresTransaction>) {
      // Undoes an earlier call that failed, and itself fails if the claim is lost.
      await client.query("rollback to savepoint claimed");
      for (const write of outcome.writes) await write(client);
      if (outcome.writes.length > 0) await client.query("set constraints all immediate");
      await lock(client, [row.queue]);
      for (const statement of statements.settle(row, outcome)) await run(client, statement);
      await client.query("commit");
      committed = true;
    },
    release: () => client.release(!committed),
  };
}

export class PostgresDriver implements Driver<PostgresTransaction> {
  private readonly pool: pg.Pool;
  /** Apart from the other pool, so that slow handlers never keep a delivery from being stored. */
  private readonly claimPool: pg.Pool;

  /** `longestClaimMs` bounds how long a frozen process can hold an event. */
  constructor(
    url: string,
    concurrency: number,
    private readonly longestClaimMs: number,
  ) {
    this.pool = createPool(url, 8);
    this.claimPool = createPool(url, concurrency);
  }

  migrate(): Promise<void> {
    return inTransaction(this.pool, async (client) => {
      await lock(client, ["schema"]);
      await client.query(CREATE_SETTINGS);
      const [format] = await run<{ value: string }>(client, [READ_FORMAT, []]);
      if (format) refuseNewerFormat(format.value);
      else await client.query(createTables("bigint", "generated always as identity"));
    });
  }

  query<Row>(sql: string, values: unknown[]): Promise<Row[]> {
    return run(this.pool, [sql, values]);
  }

  async add(entries: NewEntry[]): Promise<number> {
    let added = 0;
    for (let from = 0; from < entries.length; from += ENTRIES_PER_TRANSACTION) {
      const part = entries.slice(from, from + ENTRIES_PER_TRANSACTION);
      const names = part.flatMap(({ id, queue }) => [id, queue]);
      await inTransaction(this.pool, async (client) => {
        await lock(client, names);
        for (const entry of part) {
          if ((await run(client, statements.find(entry))).length > 0) continue;
          for (const statement of statements.insert(entry)) await run(client, statement);
          added++;
        }
      });
    }
    return added;
  }

  async claim(limit: number, now: number, target?: ClaimTarget): Promise<Claim<PostgresTransaction>[]> {
    const claims: Claim<PostgresTransaction>[] = [];
    while (claims.length < limit) {
      const claim = await this.claimOne(now, target).catch((error: unknown) => {
        // Those already held must reach the caller, who releases them.
        if (claims.length === 0) throw error;
      });
      if (!claim) break;
      claims.push(claim);
    }
    return claims;
  }

  revive(position: number, queue: string): Promise<void> {
    return inTransaction(this.pool, async (client) => {
      await lock(client, [queue]);
      await run(client, statements.revive(position, queue));
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.end(), this.claimPool.end()]);
  }

  private async claimOne(now: number, target?: ClaimTarget): Promise<Claim<PostgresTransaction> | undefined> {
    const client = await this.claimPool.connect();
    try {
      await client.query(
        `begin isolation level read committed; set local idle_in_transaction_session_timeout = ${this.longestClaimMs}`,
      );
      const [sql, values] = statements.claimable(now, target);
      const [row] = await run<ClaimedRow>(client, [`${sql} limit 1 for update of e skip locked`, values]);
      await client.query(row ? "savepoint claimed" : "rollback");
      if (row) return hold(client, row);
      client.release();
      return undefined;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }
}

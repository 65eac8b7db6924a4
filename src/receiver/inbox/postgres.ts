import pg from "pg";
import { setUpInbox } from "./postgres-setup.js";
import * as statements from "./statements.js";
import type { Claim, ClaimedRow, ClaimTarget, Driver, NewEntry, PostgresTransaction } from "./types.js";

const CONNECT_TIMEOUT_MS = 5000;
/**
 * Names share 256 locks, because one for each name of a batch would overflow PostgreSQL's lock table.
 * Sorted, so that two callers never wait for each other.
 */
const LOCK = `select pg_advisory_xact_lock(hashtext('inturn_inbox'), key) from (
  select distinct hashtext(name) & 255 as key from unnest(?::text[]) name order by 1) keys`;
/** The lock that every release takes, so that two never migrate at once. */
const LOCK_SCHEMA = "select pg_advisory_xact_lock(hashtextextended('inturn_inbox schema', 0))";
const ENTRY_COLUMNS = ["id", "org", "queue", "created", "facts", "body"] as const;
const INSERT_NEW = `
  with given as (
    select * from unnest(${ENTRY_COLUMNS.map(() => "?::text[]")}) with ordinality as entry (${ENTRY_COLUMNS}, place)),
  fresh as (
    select id, org, queue, created, place, row_number() over (partition by queue order by place) = 1 as leads from given g
    where not exists (select 1 from inturn_inbox_events e where ${statements.sameEvent("e", "g.id", "g.org")})
      and not exists (select 1 from given e where ${statements.sameEvent("e", "g.id", "g.org")} and e.place < g.place)),
  stored as (
    insert into inturn_inbox_events (id, org, queue, created_at, state, due_at)
    select id, org, queue, created, 'pending', case when leads then ${statements.dueUnlessQueued("fresh.queue")} end
    from fresh order by place returning position, id, org)
  insert into inturn_inbox_bodies (position, facts, body)
  select position, facts, body from stored join fresh using (id, org) join given using (place) returning position`;
/** A sender that has had its 2xx never sends again, so a commit waits for the disk whatever the database's default. */
const BEGIN_DURABLE = `begin isolation level read committed;
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;

async function run<Row>(client: pg.Pool | pg.PoolClient, [sql, values]: statements.Statement): Promise<Row[]> {
  let count = 0;
  const numbered = sql.replace(statements.IN_LIST, "= any(?::bigint[])").replaceAll("?", () => `$${++count}`);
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
function hold(client: pg.PoolClient, row: ClaimedRow, pool: pg.Pool): Claim<PostgresTransaction> {
  let committed = false;
  let holdsWrites = false;
  return {
    row,
    async begin(positions) {
      // This also proves that the claim has outlasted any wait for its turn.
      await client.query("savepoint claimed");
      const [sql, values] = statements.begin(positions);
      // The count need only outlive this process, so its commit does not wait for the disk.
      await run(pool, [`${sql} returning set_config('synchronous_commit', 'off', true)`, values]);
    },
    async settle(settlement) {
      const { writes } = settlement.outcome;
      if (holdsWrites) await client.query("rollback to savepoint claimed");
      holdsWrites = writes.length > 0;
      for (const write of writes) await write(client);
      if (holdsWrites) await client.query("set constraints all immediate");
      await lock(client, [row.queue]);
      for (const statement of statements.settle(settlement)) await run(client, statement);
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
      await client.query(LOCK_SCHEMA);
      await setUpInbox(client);
    });
  }

  query<Row>(sql: string, values: unknown[]): Promise<Row[]> {
    return run(this.pool, [sql, values]);
  }

  add(entries: NewEntry[]): Promise<number> {
    const names = entries.flatMap(({ id, queue }) => [id, queue]);
    const columns = ENTRY_COLUMNS.map((column) => entries.map((entry) => entry[column]));
    return inTransaction(this.pool, async (client) => {
      await lock(client, names);
      return (await run(client, [INSERT_NEW, columns])).length;
    });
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
      if (row) return hold(client, row, this.pool);
      await client.query("rollback");
      client.release();
      return undefined;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }
}

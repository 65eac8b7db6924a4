import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { types } from "node:util";
import Database from "better-sqlite3";
import { migrationScript, READ_FORMAT, SETTINGS_TABLE } from "./formats/index.js";
import { GroupCommit } from "./group-commit.js";
import { HandlerLock } from "./handler-lock.js";
import * as statements from "./statements.js";
import type { Claim, ClaimedRow, ClaimTarget, Driver, NewEntry, Settlement, SqliteTransaction } from "./types.js";

/** Waiting for another writer blocks the event loop, so give up early and answer 503. */
const BUSY_TIMEOUT_MS = 2000;

const INSERT = `
  insert into inturn_inbox_events (id, org, queue, created_at, state, due_at)
  values (?, ?, ?, ?, 'pending', ${statements.dueUnlessQueued("?")})`;
const INSERT_BODY = "insert into inturn_inbox_bodies (position, facts, body) values (last_insert_rowid(), ?, ?)";

const bindable = (values: unknown[]) => values.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));

function openDatabase(path: string): Database.Database {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path)) writeFileSync(path, "", { flag: "a", mode: 0o600 });
  const db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  try {
    db.pragma("journal_mode = wal");
    db.pragma("synchronous = full");
    db.pragma("wal_autocheckpoint = 4000");
    // On macOS a plain fsync leaves the data in the drive's cache.
    db.pragma("fullfsync = on");
    db.transaction(() => {
      const exists = db.prepare("select 1 from sqlite_schema where name = ?").get(SETTINGS_TABLE);
      db.exec(migrationScript(exists ? db.prepare<[], string>(READ_FORMAT).pluck().get() : undefined, "sqlite"));
    }).immediate();
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

function runWrite(write: (db: SqliteTransaction) => unknown, db: SqliteTransaction): void {
  const result = types.isAsyncFunction(write) ? Promise.resolve() : write(db);
  if (!types.isPromise(result)) return;
  result.catch(() => {});
  throw new Error("On SQLite the function given to inTransaction must not be async. Await before calling it.");
}

export class SqliteDriver implements Driver<SqliteTransaction> {
  private readonly db: Database.Database;
  private readonly lock: HandlerLock;
  private readonly prepared = new Map<string, Database.Statement>();
  private readonly claimed = new Set<number>();
  /** One fsync for all that arrives in a turn of the event loop. */
  private readonly synced: GroupCommit;
  /** For outcomes without writes. They survive a crash of the process; a power cut can only repeat their handlers. */
  private readonly unsynced: GroupCommit;

  constructor(path: string) {
    this.db = openDatabase(path);
    this.lock = new HandlerLock(`${realpathSync(path)}-lock`);
    this.synced = new GroupCommit(this.db, "full", setImmediate);
    this.unsynced = new GroupCommit(this.db, "normal", process.nextTick);
  }

  async query<Row>(sql: string, values: unknown[]): Promise<Row[]> {
    return this.prepare(sql).all(bindable(values)) as Row[];
  }

  add(entries: NewEntry[]): Promise<number> {
    return this.synced.add(() => {
      let added = 0;
      for (const entry of entries) {
        const [sql, values] = statements.find(entry);
        if (this.prepare(sql).get(values)) continue;
        const { id, org, queue, created, facts, body } = entry;
        this.prepare(INSERT).run(id, org, queue, created, queue);
        this.prepare(INSERT_BODY).run(facts, body);
        added++;
      }
      return added;
    });
  }

  async claim(limit: number, now: number, target?: ClaimTarget): Promise<Claim<SqliteTransaction>[]> {
    if (!this.lock.tryAcquire()) return [];
    try {
      const [sql, values] = statements.claimable(now, target);
      const claims: Claim<SqliteTransaction>[] = [];
      for (const row of this.prepare(sql).iterate(values) as Iterable<ClaimedRow>) {
        if (!this.claimed.has(row.position) && claims.push(this.hold(row)) === limit) break;
      }
      return claims;
    } finally {
      this.unlockIfIdle();
    }
  }

  async revive(position: number, queue: string): Promise<void> {
    await this.synced.add(() => this.run(statements.revive(position, queue)));
  }

  async close(): Promise<void> {
    this.synced.flush();
    this.db.close();
    this.lock.close();
  }

  private hold(row: ClaimedRow): Claim<SqliteTransaction> {
    this.claimed.add(row.position);
    return {
      row,
      begin: (positions) => this.unsynced.add(() => this.run(statements.begin(positions))),
      settle: (settlement) => this.settle(settlement),
      release: () => {
        this.claimed.delete(row.position);
        if (this.claimed.size === 0) setImmediate(() => this.unlockIfIdle());
      },
    };
  }

  private settle(settlement: Settlement<SqliteTransaction>): Promise<void> {
    const { writes } = settlement.outcome;
    return (writes.length > 0 ? this.synced : this.unsynced).add(() => {
      for (const write of writes) runWrite(write, this.db);
      for (const statement of statements.settle(settlement)) this.run(statement);
    });
  }

  private unlockIfIdle(): void {
    if (this.claimed.size === 0) this.lock.release();
  }

  private run([sql, values]: statements.Statement): void {
    this.prepare(sql).run(bindable(values));
  }

  private prepare(sql: string): Database.Statement {
    let statement = this.prepared.get(sql);
    if (!statement) {
      statement = this.db.prepare(sql.replace(statements.IN_LIST, "in (select value from json_each(?))"));
      this.prepared.set(sql, statement);
    }
    return statement;
  }
}

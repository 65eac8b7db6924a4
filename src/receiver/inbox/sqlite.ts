import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { types } from "node:util";
import Database from "better-sqlite3";
import { GroupCommit } from "./group-commit.js";
import { HandlerLock } from "./handler-lock.js";
import { CREATE_SETTINGS, createTables, READ_FORMAT, refuseNewerFormat } from "./schema.js";
import * as statements from "./statements.js";
import type { Claim, ClaimedRow, ClaimTarget, Driver, NewEntry, Outcome, SqliteTransaction } from "./types.js";

/** Waiting for another writer blocks the event loop, so give up early and answer 503. */
const BUSY_TIMEOUT_MS = 2000;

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
      const format = db.exec(CREATE_SETTINGS).prepare<[], string>(READ_FORMAT).pluck().get();
      if (format === undefined) db.exec(createTables("integer"));
      else refuseNewerFormat(format);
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
    return this.prepare(sql).all(values) as Row[];
  }

  add(entries: NewEntry[]): Promise<number> {
    return this.synced.add(() => {
      let added = 0;
      for (const entry of entries) {
        const [sql, values] = statements.find(entry);
        if (this.prepare(sql).get(values)) continue;
        for (const statement of statements.insert(entry)) this.run(statement);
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
      settle: (outcome) => this.settle(row, outcome),
      release: () => {
        this.claimed.delete(row.position);
        if (this.claimed.size === 0) setImmediate(() => this.unlockIfIdle());
      },
    };
  }

  private settle(row: ClaimedRow, outcome: Outcome<SqliteTransaction>): Promise<void> {
    return (outcome.writes.length > 0 ? this.synced : this.unsynced).add(() => {
      for (const write of outcome.writes) runWrite(write, this.db);
      for (const statement of statements.settle(row, outcome)) this.run(statement);
    });
  }

  private unlockIfIdle(): void {
    if (this.claimed.size === 0) this.lock.release();
  }

  private run([sql, values]: statements.Statement): void {
    this.prepare(sql).run(values);
  }

  private prepare(sql: string): Database.Statement {
    let statement = this.prepared.get(sql);
    if (!statement) {
      statement = this.db.prepare(sql);
      this.prepared.set(sql, statement);
    }
    return statement;
  }
}

import Sqlite from "better-sqlite3";
import { SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } from "kysely";
import { LRUCache } from "lru-cache";
import { type BulkRead, HOT_KEYS, readTexts } from "../core/bulk.js";
import type { Cipher } from "../core/cipher.js";
import { queryBuilderOn } from "../core/query-builder.js";
import type { Connection } from "../core/transaction.js";
import { migrate } from "../formats/migrate.js";
import { writeAll } from "./bulk-writer.js";

const DIALECT = {
  createAdapter: () => new SqliteAdapter(),
  createQueryCompiler: () => new SqliteQueryCompiler(),
  createIntrospector: (db: ConstructorParameters<typeof SqliteIntrospector>[0]) => new SqliteIntrospector(db),
};

const textOf = readTexts({
  rowsOf: (table) =>
    `(select * from ${table} where ${HOT_KEYS[table]} in (select value from json_each(?))) as ${table}`,
});

/** A checkpoint writes a page once however often it has changed, so under a heavy load they are rare. */
export const CHECKPOINT_FRAMES = 10_000;
const BUSY_TIMEOUT_MS = 10_000;
/** So few rows between two rests show a light load, at which it matters most that no publish waits long. */
const FEW_ROWS = 40;
/** A heavy load has lulls, which must not pass for a light one. */
const LOAD_LASTS_MS = 20;
/** How many times as long as an early checkpoint took must pass before the next. */
const CHECKPOINT_SPACING = 10;

/** One connection to the file, used by one transaction at a time. */
export class SqliteDatabase {
  readonly native: Sqlite.Database;
  readonly connection: Connection;
  readonly #statements = new LRUCache<string, Sqlite.Statement>({ max: 300 });
  /** In bulk, since the writer was last idle. */
  #rowsWritten = 0;
  #nextCheckpointAt = 0;
  #logHoldsOldCopies = false;
  #leavesFreedPages = false;

  constructor(file: string, { readonly }: { readonly: boolean }) {
    this.native = new Sqlite(file, { readonly, timeout: BUSY_TIMEOUT_MS });
    if (!readonly) {
      this.native.pragma("journal_mode = wal");
      this.native.pragma("synchronous = full");
      // Without this, macOS counts a commit as written while it is only in the drive's cache.
      this.native.pragma("fullfsync = on");
      this.native.pragma(`wal_autocheckpoint = ${CHECKPOINT_FRAMES}`);
      // Gives back the space that the log took while a long reader held it open.
      this.native.pragma(`journal_size_limit = ${64 * 1024 * 1024}`);
      this.native.pragma("temp_store = memory");
      // Freed pages are zeroed, so that what was erased is gone from the file too.
      this.native.pragma("secure_delete = on");
    }
    this.native.pragma(`cache_size = ${readonly ? -4000 : -16_000}`);
    this.connection = {
      db: queryBuilderOn(DIALECT, (text, parameters) => {
        const statement = this.prepare(text);
        if (statement.reader) return { rows: statement.all(parameters) };
        return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
      }),
      shared: false,
      among: (values) => sql`in (select value from json_each(${JSON.stringify(values)}))`,
      pairs: (values) =>
        sql`(select value ->> 0 as first, value ->> 1 as second from json_each(${JSON.stringify(values)}))`,
      lookUp: (table, [first, second], pairs) => sql`(${sql.id(table, first)}, ${sql.id(table, second)}) in ${pairs}`,
      read: async <Found>(statement: BulkRead<Found>, ids: Iterable<number>) =>
        this.prepare(textOf(statement)).all(JSON.stringify([...ids])) as Found[],
      write: async (bulks) => {
        writeAll((text) => this.prepare(text), bulks);
        for (const { rows } of bulks) this.#rowsWritten += rows.length;
      },
      // There is one writer, and one server.
      excludeWriters: async () => true,
      holdLease: async () => {},
      takeTurn: async () => true,
      leaveFreedPages: () => {
        this.native.pragma("secure_delete = fast");
        this.#leavesFreedPages = true;
      },
      dropOldCopies: () => {
        this.#logHoldsOldCopies = true;
      },
    };
  }

  prepare(text: string): Sqlite.Statement {
    let statement = this.#statements.get(text);
    if (!statement) {
      statement = this.native.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement;
  }

  /** `work` commits. If it throws, all that it did is undone. */
  async transact<Result>(
    mode: "deferred" | "immediate",
    work: (commit: () => void) => Promise<Result>,
  ): Promise<Result> {
    this.prepare(`begin ${mode}`).run();
    try {
      return await work(() => this.prepare("commit").run());
    } finally {
      if (this.native.inTransaction) this.prepare("rollback").run();
      if (this.#leavesFreedPages) this.native.pragma("secure_delete = on");
      this.#leavesFreedPages = false;
    }
  }

  /** At a light load, many short checkpoints between the publishes hold none of them up for long. */
  checkpointEarly(): void {
    if (this.#logHoldsOldCopies) this.#emptyLog();
    const startedAt = performance.now();
    const rows = this.#rowsWritten;
    this.#rowsWritten = 0;
    if (rows > FEW_ROWS) this.#nextCheckpointAt = Math.max(this.#nextCheckpointAt, startedAt + LOAD_LASTS_MS);
    if (rows === 0 || startedAt < this.#nextCheckpointAt) return;
    try {
      this.native.pragma("wal_checkpoint(passive)");
    } catch {
      // The log keeps everything, and the next write reports what is wrong with the disk.
    }
    this.#nextCheckpointAt = startedAt + (performance.now() - startedAt) * CHECKPOINT_SPACING;
  }

  /** It does not wait for readers, since every write would wait with it. It is tried again until none is in the way. */
  #emptyLog(): void {
    this.native.pragma("busy_timeout = 0");
    try {
      this.#logHoldsOldCopies = this.native.pragma("wal_checkpoint(truncate)", { simple: true }) !== 0;
    } catch {
      // The next write reports what is wrong with the disk.
    }
    this.native.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }

  async migrate(cipher: Cipher, now: number): Promise<void> {
    await this.transact("immediate", async (commit) => {
      const isEmpty = this.prepare("select 1 from sqlite_schema where name = 'meta'").get() === undefined;
      const runScript = async (script: string) => this.native.exec(script);
      await migrate({ kind: "sqlite", db: this.connection.db, runScript, isEmpty, cipher, now });
      commit();
    });
    if (this.prepare("select 1 from sqlite_schema where name = 'vacuum_pending'").get()) {
      // The copy that a vacuum makes is as large as the database, so it must not be held in memory.
      this.native.exec("pragma temp_store = file; vacuum; pragma temp_store = memory; drop table vacuum_pending");
    }
    // Also for a server that was killed just after an erasure.
    this.#emptyLog();
  }
}

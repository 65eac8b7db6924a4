import Sqlite from "better-sqlite3";
import { SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } from "kysely";
import { LRUCache } from "lru-cache";
import { type BulkRead, readTexts } from "../bulk.js";
import type { Cipher } from "../cipher.js";
import { migrate } from "../migrations.js";
import { queryBuilderOn } from "../query-builder.js";
import { firstSchema } from "../schema.js";
import type { Connection } from "../transaction.js";
import { BulkWriter, UNFILED_TABLE } from "./bulk-writer.js";

// Without figures the planner takes a webhook to have ten deliveries, and walks them all rather than use an index.
const PLANNER_FIGURES = `
  analyze sqlite_schema;
  insert into sqlite_stat1 values
    ('deliveries', 'deliveries', '10000000 100000 1'),
    ('deliveries', 'deliveries_by_type', '10000000 100000 1000 1'),
    ('deliveries', 'deliveries_waiting', '100000 1000 1'),
    ('deliveries', 'deliveries_due', '10000 100 10 1'),
    ('deliveries', 'deliveries_by_object', '10000 100 2 1'),
    ('deliveries', 'deliveries_unusual', '10000 100 30 1');
  analyze sqlite_schema;
`;

const SCRIPTS = [
  firstSchema({
    serial: "integer primary key autoincrement",
    key: "text",
    clustered: "without rowid",
    hot: "",
    rowKey: "integer",
  }) +
    UNFILED_TABLE +
    PLANNER_FIGURES,
];

const DIALECT = {
  createAdapter: () => new SqliteAdapter(),
  createQueryCompiler: () => new SqliteQueryCompiler(),
  createIntrospector: (db: ConstructorParameters<typeof SqliteIntrospector>[0]) => new SqliteIntrospector(db),
};

const textOf = readTexts({ isAmongIds: "in (select value from json_each(?))", lockRowsOf: () => "" });

/** How many times as long as an early checkpoint took must pass before the next. */
const CHECKPOINT_SPACING = 10;

/** One connection to the file, used by one transaction at a time. */
export class SqliteDatabase {
  readonly native: Sqlite.Database;
  readonly connection: Connection;
  readonly bulk: BulkWriter;
  readonly #statements = new LRUCache<string, Sqlite.Statement>({ max: 300 });
  #nextCheckpointAt = 0;

  constructor(file: string, { readonly }: { readonly: boolean }) {
    this.native = new Sqlite(file, { readonly, timeout: 10_000 });
    if (!readonly) {
      this.native.pragma("journal_mode = wal");
      this.native.pragma("synchronous = full");
      // Without this, macOS counts a commit as written while it is only in the drive's cache.
      this.native.pragma("fullfsync = on");
      // A checkpoint writes a page once however often it has changed, so under a heavy load they are rare.
      this.native.pragma("wal_autocheckpoint = 10000");
      // Gives back the space that the log took while a long reader held it open.
      this.native.pragma(`journal_size_limit = ${64 * 1024 * 1024}`);
      this.native.pragma("temp_store = memory");
    }
    this.native.pragma(`cache_size = ${readonly ? -4000 : -16_000}`);
    this.bulk = new BulkWriter((text) => this.prepare(text));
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
      write: async (now, later = []) => this.bulk.write(now, later),
      file: async () => this.bulk.file(),
      // There is one writer, and one server.
      excludeWriters: async () => true,
      holdLease: async () => {},
      takeTurn: async () => true,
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
    }
  }

  /** At a light load, many short checkpoints between the publishes hold none of them up for long. */
  checkpointEarly(): void {
    const startedAt = performance.now();
    if (!this.bulk.isLoadLight || startedAt < this.#nextCheckpointAt) return;
    this.bulk.isLoadLight = false;
    try {
      this.native.pragma("wal_checkpoint(passive)");
    } catch {
      // The log keeps everything, and the next write reports what is wrong with the disk.
    }
    this.#nextCheckpointAt = startedAt + (performance.now() - startedAt) * CHECKPOINT_SPACING;
  }

  migrate(cipher: Cipher, now: number): Promise<void> {
    return this.transact("immediate", async (commit) => {
      const isEmpty = this.prepare("select 1 from sqlite_schema where name = 'meta'").get() === undefined;
      await migrate(
        { db: this.connection.db, scripts: SCRIPTS, runScript: (script) => this.native.exec(script), isEmpty },
        cipher,
        now,
      );
      commit();
    });
  }
}

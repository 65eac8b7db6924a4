import { PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, sql } from "kysely";
import { type Bulk, type BulkRead, readTexts } from "../bulk.js";
import { LeaseLost } from "../errors.js";
import { queryBuilderOn } from "../query-builder.js";
import type { Connection } from "../transaction.js";
import type { Query } from "./pool.js";

/** Advisory locks are shared by the whole database, so ours have a class of their own: "Intn". */
const LOCK_CLASS = 0x496e746e;
export const LOCKS = { migration: `${LOCK_CLASS}, 1`, writers: `${LOCK_CLASS}, 2`, retention: `${LOCK_CLASS}, 3` };

const DIALECT = {
  createAdapter: () => new PostgresAdapter(),
  createQueryCompiler: () => new PostgresQueryCompiler(),
  createIntrospector: (db: ConstructorParameters<typeof PostgresIntrospector>[0]) => new PostgresIntrospector(db),
};

// Rows are looked up one by one and then addressed by `ctid`. Given a join, the planner may read a whole table that
// it believes to be small, and a queue's table grows a thousandfold between two looks of autovacuum.

function toSql({ kind, table, columns, keys, onConflict }: Bulk["statement"], parameter: number): string {
  const source = `json_populate_recordset(null::${table}, $${parameter}) as source`;
  if (kind === "insert")
    return `insert into ${table} (${columns.join()}) select ${columns.join()} from ${source} ${onConflict}`;
  const place = `select ctid from ${table} where ${keys.map((key) => `${key} = source.${key}`).join(" and ")}`;
  const found = `(select source.*, (${place}) as place from ${source} offset 0) as found where ${table}.ctid = found.place`;
  if (kind === "delete") return `delete from ${table} using ${found}`;
  return `update ${table} set ${columns.map((column) => `${column} = found.${column}`).join()} from ${found}`;
}

/** All in one statement, and so one round trip. */
async function writeAll(query: Query, bulks: Bulk[]): Promise<void> {
  const filled = bulks.filter((bulk) => bulk.rows.length > 0);
  if (filled.length === 0) return;
  const steps = filled.map(({ statement }, at) => `step${at} as (${toSql(statement, at + 1)})`);
  const rows = filled.map(({ statement, rows }) => JSON.stringify(rows, [...statement.columns, ...statement.keys]));
  // Part of a compound key can lead another index, which looks as good while the table is small.
  const prepare = filled.every(({ statement }) => statement.keys.length < 2);
  await query.ahead(`with ${steps.join()} select`, rows, { prepare });
}

// The subquery hides the list's length. A planner that sees a short list prefers to plan each time.
const textOf = readTexts({
  isAmongIds: "= any((select $1::bigint[])::bigint[])",
  lockRowsOf: (table) => `for no key update of ${table}`,
});

/** An empty list is taken to be of numbers. */
const arrayOf = (values: readonly unknown[]) =>
  sql`cast(${values} as ${sql.raw(typeof values[0] === "string" ? "text[]" : "bigint[]")})`;

export function connectionOn(query: Query): Connection {
  return {
    db: queryBuilderOn(DIALECT, async (text, parameters) => {
      const { rows, rowCount } = await query(text, parameters);
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    }),
    shared: true,
    among: (values) => sql`= any(${arrayOf(values)})`,
    pairs: (values) => {
      const [firsts, seconds] = [values.map((pair) => pair[0]), values.map((pair) => pair[1])];
      return sql`(select * from unnest(${arrayOf(firsts)}, ${arrayOf(seconds)}) as pair (first, second))`;
    },
    lookUp: (table, [first, second], pairs) => sql`${sql.id(table, "ctid")} = any(array(
      select found.ctid from ${pairs} as wanted, lateral (
        select ctid from ${sql.id(table)}
        where ${sql.id(first)} = wanted.first and ${sql.id(second)} = wanted.second offset 0
      ) as found))`,
    read: async <Found>(statement: BulkRead<Found>, ids: Iterable<number>) =>
      (await query(textOf(statement), [`{${[...ids]}}`], { prepare: true })).rows as Found[],
    write: (now, later = []) => writeAll(query, [...now, ...later]),
    file: async () => {},
    async excludeWriters() {
      // Writers queue behind this request, so it must not wait long for one that is frozen.
      await query("savepoint waiting; set local lock_timeout = '250ms'");
      return query(`select pg_advisory_xact_lock(${LOCKS.writers})`).then(
        () => true,
        () => query("rollback to waiting").then(() => false),
      );
    },
    async holdLease(lease) {
      const held = await query(
        "select from servers where id = $1 and expires_at > clock_timestamp() for key share",
        [lease],
        { prepare: true },
      );
      if (held.rowCount === 0) throw new LeaseLost("This server's lease has expired.");
    },
    async takeTurn(chore) {
      const { rows } = await query<{ taken: boolean }>(`select pg_try_advisory_xact_lock(${LOCKS[chore]}) as taken`);
      return rows[0]?.taken === true;
    },
  };
}

import { PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, sql } from "kysely";
import { type BulkRead, HOT_KEYS, readTexts } from "../core/bulk.js";
import { LeaseLost } from "../core/errors.js";
import { queryBuilderOn } from "../core/query-builder.js";
import type { Connection } from "../core/transaction.js";
import { writeAll } from "./bulk-writer.js";
import { NEWEST_FIRST } from "./eras.js";
import type { Query } from "./pool.js";

/** Advisory locks are shared by the whole database, so ours have a class of their own: "Intn". */
const LOCK_CLASS = 0x496e746e;
export const LOCKS = { migration: `${LOCK_CLASS}, 1`, writers: `${LOCK_CLASS}, 2`, retention: `${LOCK_CLASS}, 3` };

// It keeps nothing from one query to the next, so every transaction can use the same.
const compiler = new PostgresQueryCompiler();
const DIALECT = {
  createAdapter: () => new PostgresAdapter(),
  createQueryCompiler: () => compiler,
  createIntrospector: (db: ConstructorParameters<typeof PostgresIntrospector>[0]) => new PostgresIntrospector(db),
};

// The subquery hides the list's length. A planner that sees a short list prefers to plan each time.
const textOf = readTexts({
  rowsOf: (table, lock) => `unnest((select $1::bigint[])::bigint[]) as wanted (key) cross join lateral (
    select * from ${table} where ${HOT_KEYS[table]} = wanted.key ${NEWEST_FIRST}
    ${lock ? "for no key update skip locked" : ""}
  ) as ${table}`,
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
    // An empty list does not show its type, so it takes the column's.
    among: (values) => (values.length === 0 ? sql`= any('{}')` : sql`= any(${arrayOf(values)})`),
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
    write: (bulks) => writeAll(query, bulks),
    async excludeWriters() {
      // Writers queue behind this request, so it must not wait long for one that is frozen.
      await query("savepoint waiting; set local lock_timeout = '100ms'");
      return query(`select pg_advisory_xact_lock(${LOCKS.writers})`).then(
        () => true,
        () => query("rollback to waiting").then(() => false),
      );
    },
    async holdLease(lease) {
      const held = await query(
        "select id from servers where id = $1 and expires_at > clock_timestamp() for key share",
        [lease],
        { prepare: true },
      );
      if (held.rowCount === 0) throw new LeaseLost("This server's lease has expired.");
    },
    async takeTurn(task) {
      const { rows } = await query<{ taken: boolean }>(`select pg_try_advisory_xact_lock(${LOCKS[task]}) as taken`);
      return rows[0]?.taken === true;
    },
  };
}

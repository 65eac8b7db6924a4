// Each adapter names only the few members that it uses, so that none of these libraries is a dependency. Each refuses
// its library's top-level handle, on which a statement would commit by itself.

import { outsideTransaction, type Queryable } from "./in-transaction.js";

function adapt(
  isTransaction: boolean,
  remedy: string,
  run: (text: string, values: unknown[]) => PromiseLike<unknown>,
): Queryable {
  if (!isTransaction) throw outsideTransaction(remedy);
  return { query: async (text, values) => run(text, values), getTransactionStatus: () => "T" };
}

interface DrizzleTransaction {
  rollback(): unknown;
  _: {
    session: {
      prepareQuery(
        query: { sql: string; params: unknown[] },
        fields: undefined,
        name: undefined,
        isResponseInArrayMode: false,
      ): { execute(): PromiseLike<unknown> };
    };
  };
}

/** For the `tx` of `db.transaction(async (tx) => …)`. */
export function fromDrizzle(tx: DrizzleTransaction): Queryable {
  return adapt(typeof tx.rollback === "function", "Pass the `tx` that `db.transaction` gives you.", (sql, params) =>
    tx._.session.prepareQuery({ sql, params }, undefined, undefined, false).execute(),
  );
}

interface KnexTransaction {
  isCompleted(): boolean;
  raw(text: string, values: never): PromiseLike<unknown>;
}

/** For the `trx` of `knex.transaction`. */
export function fromKnex(trx: KnexTransaction): Queryable {
  return adapt(trx.isCompleted?.() === false, "Pass the `trx` that `knex.transaction` gives you.", (text, values) =>
    trx.raw(text.replace(/\$\d+/g, "?"), values as never),
  );
}

interface KyselyTransaction {
  readonly isTransaction: true;
  executeQuery(query: never): PromiseLike<unknown>;
}

/** For the `trx` of `db.transaction().execute(async (trx) => …)`, or of `db.startTransaction()`. */
export function fromKysely(trx: KyselyTransaction): Queryable {
  return adapt(trx.isTransaction, "Pass the `trx` that `db.transaction()` gives you.", (sql, parameters) => {
    // What Kysely's `CompiledQuery.raw` gives.
    const query = { kind: "RawNode", sqlFragments: [sql], parameters: [] };
    return trx.executeQuery({ sql, parameters, query, queryId: { queryId: "inturn" } } as never);
  });
}

interface PostgresJsTransaction {
  savepoint: unknown;
  unsafe(text: string, values: never): PromiseLike<unknown>;
}

/** For the `sql` of `sql.begin(async (sql) => …)`. */
export function fromPostgresJs(sql: PostgresJsTransaction): Queryable {
  return adapt(typeof sql.savepoint === "function", "Pass the `sql` that `sql.begin` gives you.", (text, values) =>
    sql.unsafe(text, values as never),
  );
}

interface PrismaTransaction {
  $executeRawUnsafe(text: string, ...values: unknown[]): PromiseLike<unknown>;
  /** Only the client itself has this. */
  $connect?: never;
}

/** For the `tx` of `prisma.$transaction(async (tx) => …)`. */
export function fromPrisma(tx: PrismaTransaction): Queryable {
  return adapt(tx.$connect === undefined, "Pass the `tx` that `prisma.$transaction` gives you.", (text, values) =>
    tx.$executeRawUnsafe(text, ...values),
  );
}

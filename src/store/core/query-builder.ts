import { type DatabaseConnection, type Dialect, DummyDriver, Kysely, type QueryResult } from "kysely";
import type { Tables } from "./tables.js";

type Execute = (sql: string, parameters: readonly unknown[]) => QueryResult<unknown> | Promise<QueryResult<unknown>>;

/** Kysely on one connection whose transactions the store itself begins and ends. */
export function queryBuilderOn(dialect: Omit<Dialect, "createDriver">, execute: Execute): Kysely<Tables> {
  const connection: DatabaseConnection = {
    executeQuery: async <Result>({ sql, parameters }: { sql: string; parameters: readonly unknown[] }) =>
      (await execute(sql, parameters)) as QueryResult<Result>,
    streamQuery() {
      throw new Error("The store reads in pages, and does not stream.");
    },
  };
  const driver = Object.assign(new DummyDriver(), { acquireConnection: async () => connection });
  return new Kysely<Tables>({ dialect: { ...dialect, createDriver: () => driver } });
}

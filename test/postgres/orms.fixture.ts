// Compiled, never run. A line under @ts-expect-error that compiles fails the test.
import type { getPrismaClient, ITXClientDenyList } from "@prisma/client/runtime/client";
import type { NodePgDatabase } from "drizzle-orm/node-postgres";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import { createInturn } from "inturn";
import { createClient, fromDrizzle, fromKnex, fromKysely, fromPostgresJs, fromPrisma, publish } from "inturn/client";
import type { Knex } from "knex";
import type { Kysely } from "kysely";
import type pg from "pg";
import type { Sql } from "postgres";

interface Events {
  "order.paid": { id: number };
}
const event = { type: "order.paid", data: { id: 1 } } as const;

declare const pool: pg.Pool;
declare const drizzle: NodePgDatabase;
declare const drizzleOnPostgresJs: PostgresJsDatabase;
declare const knex: Knex;
declare const kysely: Kysely<{ orders: { id: number } }>;
declare const sql: Sql;
declare const prisma: InstanceType<ReturnType<typeof getPrismaClient>>;
declare const prismaTx: Omit<typeof prisma, ITXClientDenyList>;

const transaction = await pool.connect();
await publish<Events>(event, { transaction });
await publish({ type: "anything", data: 1 }, { transaction });
await createInturn<Events>().publish(event, { transaction });
await createClient<Events>({ url: "" }).events.publish(event, { transaction });
await drizzle.transaction((tx) => publish<Events>(event, { transaction: fromDrizzle(tx) }));
await drizzleOnPostgresJs.transaction((tx) => publish<Events>(event, { transaction: fromDrizzle(tx) }));
await knex.transaction((trx) => publish<Events>(event, { transaction: fromKnex(trx) }));
await kysely.transaction().execute((trx) => publish<Events>(event, { transaction: fromKysely(trx) }));
await sql.begin((tx) => publish<Events>(event, { transaction: fromPostgresJs(tx) }));
await publish<Events>(event, { transaction: fromPrisma(prismaTx) });

// @ts-expect-error: not in the map
await publish<Events>({ type: "order.payed", data: { id: 1 } }, { transaction });
// @ts-expect-error: not this type's data
await publish<Events>({ type: "order.paid", data: { id: "1" } }, { transaction });
// @ts-expect-error: a pool
await publish(event, { transaction: pool });
// @ts-expect-error: a pool
await createInturn().publish(event, { transaction: pool });
// @ts-expect-error: a pool
await createClient({ url: "" }).events.publish(event, { transaction: pool });
// @ts-expect-error: no transaction
fromDrizzle(drizzle);
// @ts-expect-error: no transaction
fromKnex(knex);
// @ts-expect-error: no transaction
fromKysely(kysely);
// @ts-expect-error: no transaction
fromPostgresJs(sql);
// @ts-expect-error: no transaction
fromPrisma(prisma);

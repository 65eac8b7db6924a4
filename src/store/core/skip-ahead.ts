import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { type Connection, freshVersion } from "./transaction.js";

// What was given out after a backup is unknown, so each counter skips more than could have been used since. The skip
// grows with the time that has passed, which keeps a second restore of the same backup ahead of the first.

const MOST_A_SECOND = { sequences: 100_000, deliveryIds: 1_000_000, rowIds: 5 };
const LEAST_SKIP = { sequences: 1_000_000, deliveryIds: 100_000_000, rowIds: 100_000 };
/** How far the clock of the lost machine may have been ahead of this one. */
const CLOCK_MARGIN_MS = 5000;
const MOST_GENERATIONS = 100;

/** A generation of feed cursors, and the time after which the events of the next one begin. */
export type EarlierGeneration = [generation: string, endedAt: number];

/** Orgs, webhooks, and whatever else the database numbers itself. */
async function skipRowIds({ db, shared }: Connection, count: number): Promise<void> {
  if (shared) {
    await sql`
      select setval(format('inturn.%I', sequencename), coalesce(last_value, 0) + ${count})
      from pg_sequences where schemaname = 'inturn'`.execute(db);
    return;
  }
  await sql`
    insert into sqlite_sequence select name, 0 from sqlite_schema
    where type = 'table' and sql like '%autoincrement%' and name not in (select name from sqlite_sequence)`.execute(db);
  await sql`update sqlite_sequence set seq = seq + ${sql.lit(count)}`.execute(db);
}

/**
 * Makes a database that has lost its last commits give out nothing that receivers may have seen. Those commits came
 * after its last event, and at most `lostSeconds` ago. Gives the sequences skipped.
 */
export async function skipAhead(connection: Connection, now: number, lostSeconds = Infinity): Promise<number> {
  const { db } = connection;
  const meta = await db.selectFrom("meta").selectAll().executeTakeFirstOrThrow();
  const orgs = await db
    .selectFrom("orgs")
    .select((eb) => [eb.fn.max("clock").as("clock"), eb.fn.max("created_at").as("created_at")])
    .executeTakeFirstOrThrow();
  const lastActivity = Math.max(meta.feed_floor, orgs.clock, orgs.created_at * 1000);
  const seconds = Math.max(0, Math.min(lostSeconds, now / 1000 - lastActivity / 1e6));
  const skip = (counter: keyof typeof LEAST_SKIP) => LEAST_SKIP[counter] + Math.ceil(seconds * MOST_A_SECOND[counter]);
  const floor = Math.max(lastActivity, (now + CLOCK_MARGIN_MS) * 1000);
  const earlier: EarlierGeneration[] = [...JSON.parse(meta.earlier_generations), [meta.generation, floor]];

  await db
    .updateTable("meta")
    .set((eb) => ({
      generation: randomBytes(6).toString("base64url"),
      earlier_generations: JSON.stringify(earlier.slice(-MOST_GENERATIONS)),
      feed_floor: floor,
      // Running servers may remember having stored event types that were lost.
      catalog_version: freshVersion(),
      delivery_id_base: eb("delivery_id_base", "+", skip("deliveryIds")),
    }))
    .execute();
  // The rest of each org's block of delivery ids may have been used too.
  await db
    .updateTable("orgs")
    .set((eb) => ({ delivery_id_limit: eb.ref("next_delivery_id") }))
    .execute();
  await db
    .updateTable("queues")
    .set((eb) => ({ next_sequence: eb("next_sequence", "+", skip("sequences")) }))
    .execute();
  await skipRowIds(connection, skip("rowIds"));
  return skip("sequences");
}

import { type RawBuilder, type SqlBool, sql } from "kysely";
import type { Tables } from "../core/tables.js";
import { freshVersion, type Transaction } from "../core/transaction.js";
import { oldStats } from "../deliveries/stats.js";
import { deleteSome } from "../jobs/deletion.js";
import { ROWS_PER_STEP } from "../jobs/job-step.js";
import { pausedTooLong } from "../webhooks/webhook-status.js";
import { cutoff, eventCutoff } from "./retention.js";

const DAY_MS = 86_400_000;
const JOB_LIFE_MS = 30 * DAY_MS;
const SHORTEST_AUDIT_LIFE_MS = 365 * DAY_MS;

/** The small tables that expire row by row: each with its key, and the condition of a row that can go. */
function expiring(tx: Transaction): [keyof Tables, string[], RawBuilder<SqlBool>][] {
  return [
    ["idempotency", ["scope", "key"], sql`expires_at <= ${tx.now}`],
    ["slow_attempts", ["server"], sql`expires_at <= ${tx.now - DAY_MS}`],
    ["keys", ["id"], sql`expires_at <= ${tx.now}`],
    ["jobs", ["id"], sql`finished_at <= ${tx.now - JOB_LIFE_MS}`],
    ["audit", ["id"], sql`at <= ${Math.min(cutoff(tx), tx.now - SHORTEST_AUDIT_LIFE_MS)}`],
    ...oldStats(tx).map((old): [keyof Tables, string[], RawBuilder<SqlBool>] => [
      "stats",
      ["step", "subject", "at"],
      old,
    ]),
  ];
}

export async function sweepRecords(tx: Transaction): Promise<boolean> {
  if (!(await tx.takeTurn("retention"))) return false;
  const counts: number[] = [];
  for (const [table, keys, expired] of expiring(tx)) counts.push(await deleteSome(tx, table, keys, expired));
  return counts.includes(ROWS_PER_STEP);
}

/** Each is named for the operation that does a step of it, which gives true if more is waiting. */
export type BackgroundTask =
  "stepNextJob" | "raiseFeedFloor" | "sweepFeed" | "sweepKeptEvents" | "sweepRecords" | "disableStaleWebhook";

/** Finds what background work there is, in one cheap query, so that a server at rest writes nothing. */
export async function findDueTasks(tx: Transaction): Promise<{ due: BackgroundTask[]; mail: boolean }> {
  const any = (table: keyof Tables, condition: RawBuilder<unknown>) =>
    sql`exists (select 1 from ${sql.table(table)} where ${condition})`;
  const oldestAfter = (column: string) =>
    sql`(select min(created_at) from events where created_at > ${sql.ref(column)})`;
  const conditions: Record<BackgroundTask | "mail", RawBuilder<unknown>> = {
    stepNextJob: any("jobs", sql`finished_at is null`),
    raiseFeedFloor: sql`${oldestAfter("meta.feed_floor")} <= ${eventCutoff(tx)}`,
    sweepFeed: sql`${oldestAfter("meta.swept_through")} <= ${eventCutoff(tx)}`,
    sweepKeptEvents: any("kept_events", sql`kept_from <= ${cutoff(tx)}`),
    sweepRecords: sql.join(
      expiring(tx).map(([table, , expired]) => any(table, expired)),
      sql` or `,
    ),
    disableStaleWebhook: any("queues", pausedTooLong(tx)),
    mail: any("mail", sql`due_at <= ${tx.now}`),
  };
  const columns = Object.entries(conditions).map(
    ([name, holds]) => sql`case when ${holds} then 1 else 0 end as ${sql.id(name)}`,
  );
  const { rows } = await sql<Record<BackgroundTask | "mail", number>>`select ${sql.join(columns)} from meta`.execute(
    tx.db,
  );
  const { mail, ...tasks } = rows[0] as Record<BackgroundTask | "mail", number>;
  return { due: (Object.keys(tasks) as BackgroundTask[]).filter((task) => tasks[task] === 1), mail: mail === 1 };
}

/** Succeeds only if the database takes a write. The row is this call's own, so it never waits for another server. */
export async function proveWritable(tx: Transaction): Promise<void> {
  const at = freshVersion();
  await tx.db
    .insertInto("stats")
    .values({ step: 0, subject: 0, at, succeeded: 0, failed: 0, total_ms: 0, max_ms: 0 })
    .execute();
  await tx.db.deleteFrom("stats").where("step", "=", 0).where("subject", "=", 0).where("at", "=", at).execute();
}

import { type RawBuilder, type SqlBool, sql } from "kysely";
import { ROWS_PER_STEP } from "../core/operation.js";
import type { Tables } from "../core/tables.js";
import { freshVersion, type Transaction } from "../core/transaction.js";
import { oldStats } from "../deliveries/stats.js";
import { deleteSome } from "../jobs/deletion.js";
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
    ["notice_limits", ["subject", "type"], sql`due_at <= ${tx.now} and held is null`],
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

// A task is named for the operation that does a step of it, which gives true if more is waiting.
export type GlobalTask = "raiseFeedFloor" | "markExpiredEvents" | "sweepRecords" | "disableStaleWebhook";
export type OrgTask = "catchUp" | "copyNotices" | "stepNextJob" | "sweepFeed" | "sweepKeptEvents" | "releaseNotices";
export type DueTask = { name: GlobalTask | "mail"; orgId: null } | { name: OrgTask; orgId: number };

/** Orgs beyond these are found at a later look. */
const MOST_ORGS = sql.lit(1000);

/** For each kind of work, the orgs that have some. */
function orgsWithTasks(tx: Transaction): Record<OrgTask, RawBuilder<unknown>> {
  // A job that may have ended the last process is tried while no other such job runs, so that only it is blamed.
  const suspects = sql`select org_id from jobs where finished_at is null and starts > 0`;
  return {
    catchUp: sql`select id as org_id from orgs where fan_out_from is not null`,
    copyNotices: sql`select org_id from (select org_id from notice_copies order by id limit 1) as oldest`,
    stepNextJob: sql`select org_id from jobs where finished_at is null
      and (org_id not in (${suspects}) or org_id = (${suspects} order by starts desc, id limit 1))`,
    releaseNotices: sql`select org_id from notice_limits where due_at <= ${tx.now} and held is not null limit ${MOST_ORGS}`,
    sweepFeed: sql`select distinct org_id from due_sweeps limit ${MOST_ORGS}`,
    sweepKeptEvents: sql`select org_id from kept_events where kept_from <= ${cutoff(tx)} order by kept_from limit ${MOST_ORGS}`,
  };
}

function globalConditions(tx: Transaction): Record<GlobalTask | "mail", RawBuilder<unknown>> {
  const any = (table: keyof Tables, condition: RawBuilder<unknown>) =>
    sql`exists (select 1 from ${sql.table(table)} where ${condition})`;
  const oldestAfter = (column: string) =>
    sql`(select min(created_at) from events where created_at > ${sql.ref(column)})`;
  const expired = expiring(tx).map(([table, , condition]) => any(table, condition));
  return {
    raiseFeedFloor: sql`${oldestAfter("meta.feed_floor")} <= ${eventCutoff(tx)}`,
    markExpiredEvents: sql`${oldestAfter("meta.swept_through")} <= ${eventCutoff(tx)}`,
    sweepRecords: sql.join(expired, sql` or `),
    disableStaleWebhook: any("queues", pausedTooLong(tx)),
    mail: any("mail", sql`due_at <= ${tx.now}`),
  };
}

/** Finds what background work there is, in one cheap query, so that a server at rest writes nothing. */
export async function findDueTasks(tx: Transaction): Promise<DueTask[]> {
  const parts = [
    ...Object.entries(orgsWithTasks(tx)).map(
      ([name, orgs]) => sql`select distinct ${sql.lit(name)} as name, org_id as "orgId" from (${orgs}) as due`,
    ),
    ...Object.entries(globalConditions(tx)).map(
      ([name, holds]) => sql`select ${sql.lit(name)}, null from meta where ${holds}`,
    ),
  ];
  return (await sql<DueTask>`${sql.join(parts, sql` union all `)}`.execute(tx.db)).rows;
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

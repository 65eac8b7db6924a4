import { type SqlBool, sql } from "kysely";
import type { Stats, StatsRange } from "../../protocol/api/activity.js";
import { formatMillis } from "../../protocol/time.js";
import { bulkInsert } from "../core/bulk.js";
import type { Row } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { requireWebhook } from "../rows/webhook-rows.js";

const MINUTE = 60;
const HOUR = 3600;
const DAY = 86_400;

/** For each range: the stored step that it is read from, and the step and number of its buckets. In seconds. */
const RANGES: Record<StatsRange, { stored: number; step: number; count: number }> = {
  "1h": { stored: MINUTE, step: MINUTE, count: 60 },
  "24h": { stored: HOUR, step: HOUR, count: 24 },
  "7d": { stored: HOUR, step: 6 * HOUR, count: 28 },
  "30d": { stored: DAY, step: DAY, count: 30 },
};
const LIFE_OF_STEP = new Map([
  [MINUTE, HOUR + MINUTE],
  [HOUR, 8 * DAY],
  [DAY, 31 * DAY],
]);
const STORED_STEPS = [...LIFE_OF_STEP.keys()];
/** Few, since finding the next longest attempt reads the sum of every other org. */
const SUMS_PER_STEP = 10;

export type Figures = Pick<Row<"stats">, "succeeded" | "failed" | "total_ms" | "max_ms">;
export type AttemptCounts = Figures & { orgId: number; webhookId: number };

const noFigures = (): Figures => ({ succeeded: 0, failed: 0, total_ms: 0, max_ms: 0 });

function add(sum: Figures, more: Figures): void {
  sum.succeeded += more.succeeded;
  sum.failed += more.failed;
  sum.total_ms += more.total_ms;
  sum.max_ms = Math.max(sum.max_ms, more.max_ms);
}

const addStats = bulkInsert(
  "stats",
  ["step", "subject", "at", "succeeded", "failed", "total_ms", "max_ms"],
  `on conflict (step, subject, at) do update set
    succeeded = stats.succeeded + excluded.succeeded, failed = stats.failed + excluded.failed,
    total_ms = stats.total_ms + excluded.total_ms,
    max_ms = case when stats.max_ms > excluded.max_ms then stats.max_ms else excluded.max_ms end`,
);

const startOfStep = (millis: number, step: number) => millis - (millis % (step * 1000));

/** Holds a row that no reader asks for, so that one server cannot add an org's attempts while another removes them. */
async function lockSums(tx: Transaction): Promise<void> {
  if (tx.shared) await tx.write([addStats([{ step: 0, subject: 0, at: 0, ...noFigures() }])]);
}

/** Adds attempts to the sums of their webhook, their org and the whole, so that reading any of them is quick. */
export async function addAttemptCounts(tx: Transaction, allCounts: AttemptCounts[]): Promise<void> {
  await lockSums(tx);
  // Attempts are summed in memory for a while, and their org may have been deleted meanwhile.
  const deleted = await tx.db
    .selectFrom("orgs")
    .select("id")
    .where(isIn(tx, "id", [...new Set(allCounts.map(({ orgId }) => orgId))]))
    .where("uid", "is", null)
    .execute();
  const sums = new Map<number, Figures>();
  for (const counts of allCounts) {
    if (deleted.some(({ id }) => id === counts.orgId)) continue;
    for (const subject of [counts.webhookId, -counts.orgId, 0]) {
      const sum = sums.get(subject) ?? noFigures();
      add(sum, counts);
      sums.set(subject, sum);
    }
  }
  // Sorted, so that two servers take the same rows in the same order.
  const sorted = [...sums].sort(([a], [b]) => a - b);
  const rows = STORED_STEPS.flatMap((step) =>
    sorted.map(([subject, sum]) => ({ step, subject, at: startOfStep(tx.now, step), ...sum })),
  );
  await tx.write([addStats(rows)]);
}

export async function deleteWebhookStats(tx: Transaction, webhookId: number): Promise<void> {
  await tx.db
    .deleteFrom("stats")
    .where(isIn(tx, "step", STORED_STEPS))
    .where("subject", "=", webhookId)
    .execute();
}

/** Takes some of a deleted org's sums out of the whole. True once none is left. */
export async function subtractOrgStats(tx: Transaction, orgId: number): Promise<boolean> {
  await lockSums(tx);
  const rows = await tx.db
    .selectFrom("stats")
    .selectAll()
    .where(isIn(tx, "step", STORED_STEPS))
    .where("subject", "=", -orgId)
    .limit(SUMS_PER_STEP)
    .execute();
  for (const { step, at, succeeded, failed, total_ms, max_ms } of rows) {
    await sql`delete from stats where step = ${step} and subject = ${-orgId} and at = ${at}`.execute(tx.db);
    await sql`
      update stats set succeeded = succeeded - ${succeeded}, failed = failed - ${failed}, total_ms = total_ms - ${total_ms},
        max_ms = case when max_ms > ${max_ms} then max_ms else (
          select coalesce(max(max_ms), 0) from stats where step = ${step} and at = ${at} and subject < 0
        ) end
      where step = ${step} and subject = 0 and at = ${at}`.execute(tx.db);
  }
  return rows.length < SUMS_PER_STEP;
}

export function oldStats(tx: Transaction) {
  return [...LIFE_OF_STEP].map(([step, life]) => sql<SqlBool>`step = ${step} and at < ${tx.now - life * 1000}`);
}

function showFigures({ succeeded, failed, total_ms, max_ms }: Figures) {
  const attempts = succeeded + failed;
  const mean = attempts === 0 ? null : Math.round((total_ms / attempts) * 10) / 10;
  return { succeeded, failed, mean_duration_ms: mean, max_duration_ms: attempts === 0 ? null : max_ms };
}

async function countWebhooks(tx: Transaction, which: ReturnType<typeof sql<SqlBool>>) {
  const count = (condition: string) => sql<number>`count(*) filter (where ${sql.raw(condition)})`;
  return tx.db
    .selectFrom("queues")
    .select([
      count("status = 'active'").as("active"),
      count("status = 'paused'").as("paused"),
      count("status = 'disabled'").as("disabled"),
      count("failures > 0").as("failing"),
      sql<number>`cast(coalesce(sum(backlog), 0) as bigint)`.as("backlog"),
    ])
    .where(which)
    .executeTakeFirstOrThrow();
}

export async function readStats(
  tx: Transaction,
  query: { orgId: number | undefined; webhookId: string | undefined; range: StatsRange },
): Promise<Stats> {
  const { orgId, webhookId: id } = query;
  const webhookId =
    orgId === undefined || id === undefined ? undefined : (await requireWebhook(tx, { orgId, id })).row.id;
  const { stored, step, count } = RANGES[query.range];
  const start = startOfStep(tx.now, step) - (count - 1) * step * 1000;
  const subject = webhookId ?? (orgId === undefined ? 0 : -orgId);
  const rows = await tx.db
    .selectFrom("stats")
    .selectAll()
    .where("step", "=", stored)
    .where("subject", "=", subject)
    .where("at", ">=", start)
    .execute();
  const buckets = Array.from({ length: count }, noFigures);
  const totals = noFigures();
  for (const row of rows) {
    const bucket = buckets[Math.floor((row.at - start) / (step * 1000))];
    if (bucket) for (const sum of [bucket, totals]) add(sum, row);
  }

  let which = sql<SqlBool>`true`;
  if (webhookId !== undefined) which = sql`webhook_id = ${webhookId}`;
  else if (orgId !== undefined) which = sql`webhook_id in (select id from webhooks where org_id = ${orgId})`;
  const { backlog, ...webhooks } = await countWebhooks(tx, which);
  return {
    step_seconds: step,
    totals: showFigures(totals),
    buckets: buckets.map((bucket, at) => ({ at: formatMillis(start + at * step * 1000), ...showFigures(bucket) })),
    webhooks,
    backlog,
  };
}

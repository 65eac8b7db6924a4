import { type SqlBool, sql } from "kysely";
import type { Transaction } from "../core/transaction.js";
import { attentionAt, ofHead } from "../rows/attention.js";

/** Counting reads every row, so it stops here. */
const MOST_COUNTED = 100_000;

async function countOutbox(tx: Transaction, rejection: "is" | "is not"): Promise<number> {
  const rows = tx.db.selectFrom("outbox").select("id").where("rejection", rejection, null).limit(MOST_COUNTED);
  const counted = tx.db.selectFrom(rows.as("rows")).select((eb) => eb.fn.countAll<number>().as("count"));
  return (await counted.executeTakeFirstOrThrow()).count;
}

/**
 * How long a delivery that nothing holds back has waited with no attempt of its webhook ending. An attempt always ends
 * within the delivery time-out, and one that fails takes its webhook out of this. So no receiver can raise it further.
 */
async function readLagMs(tx: Transaction): Promise<number> {
  const dueAt = ofHead(sql<number>`case when next_attempt_at > 0 then next_attempt_at else event_at / 1000 end`);
  const greatest = sql.raw(tx.shared ? "greatest" : "max");
  const { since } = await tx.db
    .selectFrom("queues")
    .select(sql<number | null>`min(${greatest}(${dueAt}, status_since, coalesce(last_success_at, 0)))`.as("since"))
    .where(sql<SqlBool>`backlog > 0 and status = 'active' and failures = 0`)
    .where(sql<SqlBool>`(select rate_limited from webhooks where webhooks.id = webhook_id) = 0`)
    .executeTakeFirstOrThrow();
  return Math.max(0, tx.now - (since ?? tx.now));
}

/** The state of all queues, for metrics. `oldest` is the time of the oldest event at the head of a queue. */
export async function readGauges(tx: Transaction) {
  const groups = await tx.db
    .selectFrom("queues")
    .select([
      "status",
      attentionAt(tx.now).as("attention"),
      sql<number>`count(*)`.as("webhooks"),
      sql<number>`count(*) filter (where failures > 0)`.as("failing"),
      sql<number>`cast(sum(backlog) as bigint)`.as("backlog"),
      sql<number>`cast(sum(exhausted) as bigint)`.as("exhausted"),
      sql<number | null>`min(case when backlog > 0 then ${ofHead(sql`event_at`)} end)`.as("oldest"),
    ])
    .groupBy(sql`1, 2`)
    .execute();
  return {
    groups,
    lagMs: await readLagMs(tx),
    outboxEvents: await countOutbox(tx, "is"),
    rejectedEvents: await countOutbox(tx, "is not"),
  };
}

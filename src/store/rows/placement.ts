import { type SqlBool, sql } from "kysely";
import type { Ordering } from "../../protocol/api/webhook-settings.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";

// In strict order a lane reads its queue by position. In the parallel orderings the store marks which deliveries may
// go, so that a lane never reads, or holds in memory, what waits behind a stuck object.

/** The `next_attempt_at` of an untried delivery that nothing holds up. */
export const READY = 0;

/** Spelled as the partial index spells it, so that the index is used. */
export const IS_WAITING = sql<SqlBool>`deliveries.status <= 1`;

type Place = Pick<Row<"deliveries">, "queue_key" | "next_attempt_at">;

const IN_LINE: Place = { queue_key: null, next_attempt_at: null };
const FREE: Place = { queue_key: null, next_attempt_at: READY };

export function placeIn(ordering: Ordering, objectType: string | null, objectId: string | null): Place {
  if (ordering !== "per_object") return ordering === "strict" ? IN_LINE : FREE;
  return {
    queue_key: objectType === null ? "" : `${objectType.length} ${objectType}${objectId}`,
    next_attempt_at: null,
  };
}

/** Marks as ready the first waiting delivery of each of these objects' queues, unless it is marked already. */
export async function releaseHeads(
  tx: Transaction,
  touched: readonly Pick<Row<"deliveries">, "webhook_id" | "queue_key">[],
): Promise<void> {
  const queues = new Map<string, [number, string]>();
  for (const { webhook_id, queue_key } of touched) {
    if (queue_key !== null) queues.set(`${webhook_id} ${queue_key}`, [webhook_id, queue_key]);
  }
  if (queues.size === 0) return;
  const heads = sql`(
    select queue.first, (
      select id from deliveries as head where head.webhook_id = queue.first and head.queue_key = queue.second
      order by head.position limit 1
    ) as second from ${tx.pairs([...queues.values()])} as queue
  )`;
  await sql`
    update deliveries set next_attempt_at = ${sql.lit(READY)}
    where next_attempt_at is null and ${tx.lookUp("deliveries", ["webhook_id", "id"], heads)}`.execute(tx.db);
}

/** Makes a delivery wait for its turn again if an earlier one of its object has come back into the queue. */
export async function holdIfOvertaken(
  tx: Transaction,
  { webhook_id, id, queue_key, position }: Pick<Row<"deliveries">, "webhook_id" | "id" | "queue_key" | "position">,
): Promise<void> {
  await sql`
    update deliveries set next_attempt_at = null where webhook_id = ${webhook_id} and id = ${id} and exists (
      select 1 from deliveries as earlier
      where earlier.webhook_id = ${webhook_id} and earlier.queue_key = ${queue_key} and earlier.position < ${position}
    )`.execute(tx.db);
}

/** The part of a backlog, up to a position, that was queued under an earlier ordering or is being skipped. */
export interface Segment {
  handling: Ordering | "skip";
  through: number;
}

export function segmentsOf(queue: Pick<Row<"queues">, "segments">): Segment[] {
  return queue.segments === null ? [] : JSON.parse(queue.segments);
}

export function segmentAt(queue: Pick<Row<"queues">, "segments">, position: number): Segment | undefined {
  return segmentsOf(queue).find((segment) => position <= segment.through);
}

export function orderingAt(queue: Pick<Row<"queues">, "segments">, position: number, current: Ordering): Ordering {
  const handling = segmentAt(queue, position)?.handling;
  return handling === undefined || handling === "skip" ? current : handling;
}

export function firstWaiting(tx: Transaction, webhookId: number) {
  return tx.db
    .selectFrom("deliveries")
    .select(["id", "position"])
    .where("webhook_id", "=", webhookId)
    .where(IS_WAITING)
    .orderBy("position")
    .limit(1)
    .executeTakeFirst();
}

import { sql } from "kysely";
import type { Attention } from "../../protocol/api/deliveries.js";
import { STATUS } from "../core/tables.js";
import { IS_WAITING } from "./placement.js";

/** A webhook is behind if its backlog needs longer than this, or has not moved for as long. */
const BEHIND_MS = 60_000;

/** A column of the delivery at the front of the queue, for a query on `queues`. */
export function ofHead<Value>(column: ReturnType<typeof sql<Value>>) {
  return sql<Value | null>`(
    select ${column} from deliveries where deliveries.webhook_id = queues.webhook_id and ${IS_WAITING}
    order by position limit 1
  )`;
}

/** The same for the oldest delivery that has failed and will be tried again. */
export function ofOldestRetry<Value>(column: ReturnType<typeof sql<Value>>) {
  return sql<Value | null>`(
    select ${column} from deliveries
    where deliveries.webhook_id = queues.webhook_id and deliveries.status = ${sql.lit(STATUS.retrying)}
    order by deliveries.id limit 1
  )`;
}

/**
 * The one rule for a webhook's health, for a query on `queues`. Lists filter by it, and metrics count by it.
 *
 * A webhook is stuck, rather than failing, if the trouble lies with one delivery: it holds up its object while the
 * webhook is not being probed as a whole, or it still waits for a retry although the latest attempt succeeded.
 */
export function attentionAt(now: number) {
  const longAgo = now - BEHIND_MS;
  const isStuck = ofOldestRetry(
    sql`case when queue_key is null then queues.failures = 0 and next_attempt_at > ${now} else queues.probe_at is null end`,
  );
  return sql<Attention | null>`case
    when queues.status <> 'active' then queues.status
    when queues.backlog > 0 and ${isStuck} then 'stuck'
    when queues.failures > 0 then 'failing'
    when queues.exhausted > 0 then 'exhausted'
    when queues.backlog = 0 then null
    when queues.backlog * queues.busy_ms > ${sql.lit(BEHIND_MS)} * queues.busy_count then 'behind'
    when queues.status_since < ${longAgo} and coalesce(queues.last_success_at, 0) < ${longAgo}
      and ${ofHead(sql`event_at`)} < ${longAgo * 1000} then 'behind'
  end`;
}

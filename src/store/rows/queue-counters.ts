import { type BulkRead, bulkUpdate } from "../core/bulk.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";

/** What a publish needs of a queue to add deliveries to it. */
export type QueueCounters = Pick<
  Row<"queues">,
  "webhook_id" | "status" | "next_sequence" | "tail" | "backlog" | "accepts_through"
>;
export type CountersByWebhook = Map<number, QueueCounters>;

const selectCounters: BulkRead<QueueCounters> = ({ rowsOf }) =>
  `select webhook_id, status, next_sequence, tail, backlog, accepts_through from ${rowsOf("queues")}`;

export const saveQueueCounters = bulkUpdate("queues", ["webhook_id"], ["next_sequence", "tail", "backlog"]);

/** Adds to `counters` those that it lacks. */
export async function readQueueCounters(
  tx: Transaction,
  webhookIds: Set<number>,
  counters: CountersByWebhook = new Map(),
): Promise<CountersByWebhook> {
  const missing = [...webhookIds].filter((id) => !counters.has(id));
  if (missing.length > 0)
    for (const queue of await tx.read(selectCounters, missing)) counters.set(queue.webhook_id, queue);
  return counters;
}

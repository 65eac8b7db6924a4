import { type BulkRead, bulkUpdate } from "../bulk.js";
import type { Row } from "../tables.js";
import type { Transaction } from "../transaction.js";
import type { PublishRequest } from "./admission.js";

/** The end of a queue at which deliveries join it. */
export type Tail = Pick<Row<"queues">, "webhook_id" | "status" | "next_sequence" | "tail" | "backlog">;
export type Tails = Map<number, Tail>;

const selectTails: BulkRead<Tail> = ({ isAmongIds }) =>
  `select webhook_id, status, next_sequence, tail, backlog from queues where webhook_id ${isAmongIds}`;

export const saveTails = bulkUpdate("queues", ["webhook_id"], ["next_sequence", "tail", "backlog"]);

/** Adds to `tails` those that it lacks. */
export async function readTails(tx: Transaction, webhookIds: Set<number>, tails: Tails = new Map()): Promise<Tails> {
  const missing = [...webhookIds].filter((id) => !tails.has(id));
  if (missing.length > 0) for (const tail of await tx.read(selectTails, missing)) tails.set(tail.webhook_id, tail);
  return tails;
}

/** The webhooks that were subscribed to these events when their orgs were last locked. */
export function likelyWebhooks(tx: Transaction, requests: PublishRequest[]): Set<number> {
  const webhookIds = new Set<number>();
  for (const { events } of requests) {
    for (const { orgId, type } of events) {
      for (const route of tx.routers.get(orgId)?.router.subscribedTo(type).routes ?? [])
        webhookIds.add(route.webhookId);
    }
  }
  return webhookIds;
}

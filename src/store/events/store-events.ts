import { type Bulk, bulkInsert } from "../core/bulk.js";
import type { LockedOrg } from "../core/org-lock.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { HEADER_COLUMNS } from "../rows/event-rows.js";
import { indexRows } from "../rows/index-keys.js";
import type { CountersByWebhook } from "../rows/queue-counters.js";
import type { AdmittedEvent } from "./admission.js";
import { fanOut, type Recipients } from "./fan-out.js";
import { learnTypes } from "./learned-types.js";

const insertEvents = bulkInsert("events", [...HEADER_COLUMNS, "own_id", "traceparent", "data"]);
const insertIndexRows = bulkInsert("event_index", ["index_key", "org_id", "created_at"]);

const NOT_FANNED_OUT: Recipients = { first_delivery_id: 0, webhook_ids: "[]" };

function toRow(event: AdmittedEvent, { first_delivery_id, webhook_ids } = NOT_FANNED_OUT): Row<"events"> {
  return {
    org_id: event.orgId,
    created_at: event.createdAt,
    id: event.id,
    own_id: event.ownId ? 1 : 0,
    type: event.type,
    api_version: event.apiVersion,
    object_type: event.objectType,
    object_id: event.objectId,
    erased: 0,
    size: event.data.length,
    first_delivery_id,
    webhook_ids,
    traceparent: event.traceparent ?? null,
    data: event.data,
  };
}

/**
 * Stores new events, and `also` in the same round trip. As many as a step allows are fanned out at once, and `catchUp`
 * does the rest. Gives the active webhooks that have new deliveries.
 */
export async function storeEvents(
  tx: Transaction,
  orgs: Map<number, LockedOrg>,
  events: AdmittedEvent[],
  also: Bulk[] = [],
  knownCounters?: CountersByWebhook,
): Promise<number[]> {
  const newTypes = await learnTypes(tx, orgs, events);
  // A notice can come while earlier events are still being fanned out, and must not overtake them.
  const next = events.filter((event) => orgs.get(event.orgId)?.fan_out_from === null);
  const saveEvents: Parameters<typeof fanOut>[3] = (recipients) => {
    const rows = events.map((event) => toRow(event, recipients.get(event)));
    return [insertEvents(rows), insertIndexRows(indexRows(rows)), ...newTypes, ...also];
  };
  return fanOut(tx, orgs, next, saveEvents, knownCounters);
}

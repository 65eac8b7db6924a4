import { Router } from "../../rules/router.js";
import { parseStoredSettings } from "../../rules/webhook-config.js";
import { type Bulk, bulkInsert } from "../core/bulk.js";
import { type LockedOrg, reserveDeliveryIds, saveOrgCounters } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";
import { HEADER_COLUMNS } from "../rows/event-rows.js";
import { indexRows } from "../rows/index-keys.js";
import { placeIn, releaseHeads } from "../rows/placement.js";
import { type CountersByWebhook, readQueueCounters, saveQueueCounters } from "../rows/queue-counters.js";
import type { AdmittedEvent } from "./admission.js";
import { learnTypes } from "./learned-types.js";

const insertEvents = bulkInsert("events", [...HEADER_COLUMNS, "own_id", "data"]);
const insertIndexRows = bulkInsert("event_index", ["index_key", "org_id", "created_at"]);
const insertDeliveries = bulkInsert("deliveries", [
  "webhook_id",
  "id",
  "position",
  "sequence",
  "event_at",
  "queue_key",
  "next_attempt_at",
]);

type Rows<Write extends (rows: never) => Bulk> = Parameters<Write>[0][number][];

async function readRouter(tx: Transaction, org: LockedOrg): Promise<Router> {
  const cached = tx.routers.get(org.id);
  if (cached?.version === org.routing_version) return cached.router;
  const webhooks = await tx.db
    .selectFrom("webhooks")
    .select(["id", "settings"])
    .where("org_id", "=", org.id)
    .orderBy("id")
    .execute();
  const router = new Router(
    webhooks.map(({ id, settings }) => {
      const { events, filter, ordering } = parseStoredSettings(settings);
      return { webhookId: id, events, filter, ordering };
    }),
  );
  tx.routers.set(org.id, { version: org.routing_version, router });
  return router;
}

async function routeEvents(tx: Transaction, orgs: Map<number, LockedOrg>, events: AdmittedEvent[]) {
  const byOrg = new Map<number, { router: Router; deliveries: number }>();
  for (const org of orgs.values()) byOrg.set(org.id, { router: await readRouter(tx, org), deliveries: 0 });
  const webhookIds = new Set<number>();
  const routes = events.map((event) => {
    const org = byOrg.get(event.orgId) as { router: Router; deliveries: number };
    const found = org.router.route(event);
    org.deliveries += found.length;
    for (const route of found) webhookIds.add(route.webhookId);
    return found;
  });
  for (const org of orgs.values()) await reserveDeliveryIds(tx, org, byOrg.get(org.id)?.deliveries ?? 0);
  return { routes, webhookIds };
}

/**
 * Stores events with a delivery for each webhook that wants them, and fills in their `placements`.
 * Gives the ids of the active webhooks among those. `knownCounters` were read under the lock, and are kept up to date.
 */
export async function fanOut(
  tx: Transaction,
  orgs: Map<number, LockedOrg>,
  events: AdmittedEvent[],
  also: Bulk[] = [],
  knownCounters?: CountersByWebhook,
): Promise<number[]> {
  const { routes, webhookIds: routedTo } = await routeEvents(tx, orgs, events);
  const counters = await readQueueCounters(tx, routedTo, knownCounters);
  const queues = [...routedTo].flatMap((id) => counters.get(id) ?? []).filter((queue) => queue.status !== "disabled");
  const eventRows: Rows<typeof insertEvents> = [];
  const deliveryRows: Rows<typeof insertDeliveries> = [];

  for (const [at, event] of events.entries()) {
    const org = orgs.get(event.orgId) as LockedOrg;
    const firstDeliveryId = org.next_delivery_id;
    const webhookIds: number[] = [];
    for (const { webhookId, ordering } of routes[at] ?? []) {
      const queue = counters.get(webhookId);
      if (!queue || queue.status === "disabled") continue;
      const id = org.next_delivery_id++;
      const sequence = queue.next_sequence++;
      const { queue_key, next_attempt_at } = placeIn(ordering, event.objectType, event.objectId);
      deliveryRows.push({
        webhook_id: webhookId,
        id,
        position: id,
        sequence,
        event_at: event.createdAt,
        queue_key,
        next_attempt_at,
      });
      webhookIds.push(webhookId);
      if (queue.status === "active")
        event.placements.push({ webhookId, deliveryId: id, sequence, previous: queue.tail });
      queue.tail = id;
      queue.backlog++;
    }
    eventRows.push({
      org_id: org.id,
      created_at: event.createdAt,
      id: event.id,
      own_id: event.ownId ? 1 : 0,
      type: event.type,
      api_version: event.apiVersion,
      object_type: event.objectType,
      object_id: event.objectId,
      erased: 0,
      size: event.data.length,
      first_delivery_id: firstDeliveryId,
      webhook_ids: `[${webhookIds.join()}]`,
      data: event.data,
    });
  }

  await learnTypes(tx, orgs, events);
  await tx.write([
    insertEvents(eventRows),
    insertIndexRows(indexRows(eventRows)),
    insertDeliveries(deliveryRows),
    saveQueueCounters(queues),
    saveOrgCounters([...orgs.values()]),
    ...also,
  ]);
  await releaseHeads(tx, deliveryRows);
  return queues.filter((queue) => queue.status === "active").map((queue) => queue.webhook_id);
}

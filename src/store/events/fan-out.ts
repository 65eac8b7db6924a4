import { isReservedType } from "../../protocol/patterns.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import { Router, type Subscription } from "../../rules/router.js";
import { parseStoredSettings } from "../../rules/webhook-config.js";
import { type Bulk, bulkInsert } from "../core/bulk.js";
import { STEP_WEIGHT } from "../core/operation.js";
import { type LockedOrg, reserveDeliveryIds, saveOrgCounters } from "../core/org-lock.js";
import type { Row } from "../core/tables.js";
import { addWeight, type Placement, type Transaction } from "../core/transaction.js";
import { placeIn, releaseHeads } from "../rows/placement.js";
import {
  type CountersByWebhook,
  type QueueCounters,
  readQueueCounters,
  saveQueueCounters,
} from "../rows/queue-counters.js";
import { UsageCounter } from "../rows/usage.js";

/** What a row takes to write, to weigh the time of filters against. */
const MICROSECONDS_PER_ROW = 5;

/** An event, and the list in which its deliveries to active webhooks are noted. */
export type PlacedEvent = WireEvent & { placements: Placement[] };

/** What an event's row says of its deliveries. */
export type Recipients = Pick<Row<"events">, "first_delivery_id" | "webhook_ids">;

export const insertDeliveries = bulkInsert("deliveries", [
  "webhook_id",
  "id",
  "position",
  "sequence",
  "event_at",
  "queue_key",
  "next_attempt_at",
]);

type Rows<Write extends (rows: never) => Bulk> = Parameters<Write>[0][number][];

export async function readRouter(tx: Transaction, org: LockedOrg): Promise<Router> {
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

/**
 * Routes each org's leading events, until the step is full. Orgs with few events go first, and none takes more than
 * its part of what is left, so a wide fan-out holds back only itself.
 */
async function routeEvents(tx: Transaction, orgs: Map<number, LockedOrg>, events: PlacedEvent[]) {
  const byOrg = new Map<number, PlacedEvent[]>();
  for (const event of events) if (!byOrg.get(event.orgId)?.push(event)) byOrg.set(event.orgId, [event]);
  const routes = new Map<PlacedEvent, readonly Subscription[]>();
  let room = STEP_WEIGHT;
  for (const [at, [orgId, own]] of [...byOrg].sort(([, a], [, b]) => a.length - b.length).entries()) {
    const org = orgs.get(orgId) as LockedOrg;
    const share = room / (byOrg.size - at);
    const router = share > 0 ? await readRouter(tx, org) : undefined;
    let weight = 0;
    let deliveries = 0;
    for (const event of own) {
      if (!router || weight >= share) {
        org.fan_out_from = event.createdAt;
        tx.changes.behind.push(orgId);
        break;
      }
      const found = router.route(event);
      routes.set(event, found);
      deliveries += found.length;
      weight += found.length + router.workOf(event) / MICROSECONDS_PER_ROW;
    }
    room -= weight;
    addWeight(tx, orgId, weight);
    await reserveDeliveryIds(tx, org, deliveries);
  }
  return routes;
}

/**
 * Gives events, in their order, a delivery for each webhook that wants them. Where they are too many for one step,
 * the org's `fan_out_from` says where to go on. `saveEvents` gives the writes that go with it, knowing the recipients.
 * Gives the active webhooks that have new deliveries. `knownCounters` must have been read under the lock.
 */
export async function fanOut(
  tx: Transaction,
  orgs: Map<number, LockedOrg>,
  events: PlacedEvent[],
  saveEvents: (recipients: Map<PlacedEvent, Recipients>) => Bulk[],
  knownCounters?: CountersByWebhook,
): Promise<number[]> {
  const routesOf = await routeEvents(tx, orgs, events);
  const routedTo = new Set<number>();
  for (const routes of routesOf.values()) for (const { webhookId } of routes) routedTo.add(webhookId);
  const counters = await readQueueCounters(tx, routedTo, knownCounters);
  const queues = new Set<QueueCounters>();
  const recipients = new Map<PlacedEvent, Recipients>();
  const usage = new UsageCounter();
  const deliveryRows: Rows<typeof insertDeliveries> = [];

  for (const [event, routes] of routesOf) {
    const org = orgs.get(event.orgId) as LockedOrg;
    const firstDeliveryId = org.next_delivery_id;
    const webhookIds: number[] = [];
    for (const { webhookId, ordering } of routes) {
      const queue = counters.get(webhookId);
      if (!queue || (queue.status === "disabled" && event.createdAt > queue.accepts_through)) continue;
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
      queues.add(queue);
    }
    if (!isReservedType(event.type)) usage.add(org, event.createdAt, 1, webhookIds.length);
    recipients.set(event, { first_delivery_id: firstDeliveryId, webhook_ids: `[${webhookIds.join()}]` });
  }

  await tx.write([
    ...saveEvents(recipients),
    insertDeliveries(deliveryRows),
    saveQueueCounters([...queues]),
    saveOrgCounters([...orgs.values()]),
    usage.endedDays,
  ]);
  await releaseHeads(tx, deliveryRows);
  return [...queues].filter((queue) => queue.status === "active").map((queue) => queue.webhook_id);
}

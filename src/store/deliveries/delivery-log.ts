import { type SqlBool, sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import type { Delivery, DeliveryStatus } from "../../protocol/api/deliveries.js";
import { LIMITS } from "../../protocol/limits.js";
import { notFound } from "../../protocol/problem.js";
import { encodeCursor, type PageQuery, pageById } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { readCandidates } from "../events/feed-index.js";
import { readDeliveries, readLeadingDeliveries, type StoredDelivery } from "../rows/delivery-rows.js";
import { deliveryKeysOf, type EventHeader, findEvents, firstDeliveryIdFrom, requireEvent } from "../rows/event-rows.js";
import { patternKey } from "../rows/index-keys.js";
import { IS_WAITING } from "../rows/placement.js";
import type { Queue } from "../rows/queue-changes.js";
import { type DeliveryKey, listRunIds } from "../rows/runs.js";
import { requireWebhook, type WebhookRef } from "../rows/webhook-rows.js";
import { withBatchResponses } from "./batch-responses.js";
import { type DeliveryFilter, fillPage, showDeliveries } from "./delivery-pages.js";

export interface DeliveryQuery extends WebhookRef, DeliveryFilter {
  eventId?: string | undefined;
}

export async function showDelivery(tx: Transaction, queue: Queue, id: number | null | undefined) {
  const found = id ? await readDeliveries(tx, [[queue.webhook_id, id]]) : [];
  const whole = await Promise.all(found.map((delivery) => withBatchResponses(tx, delivery)));
  return (await showDeliveries(tx, whole)).at(0);
}

/** The ids of a webhook's newest rows with a status. Each query is shaped for the index that serves it. */
async function rowsWithStatus(
  tx: Transaction,
  queue: Queue,
  status: DeliveryStatus | undefined,
  before: number,
  count: number,
) {
  const all = tx.db.selectFrom("deliveries").select("id").where("webhook_id", "=", queue.webhook_id).limit(count);
  const below = (id: number) => all.where("id", "<", id).orderBy("id", "desc");
  if (status === undefined) return below(before).execute();
  const hasStatus = sql<SqlBool>`status = ${sql.lit(STATUS[status])}`;
  if (status === "succeeded")
    return below(Math.min(before, queue.highest_success_id + 1))
      .where(hasStatus)
      .execute();
  if (status !== "pending") return below(before).where(hasStatus).execute();
  const replayed = below(before).where(hasStatus).where(sql<SqlBool>`position <> id`);
  const inPlace = all
    .where(IS_WAITING)
    .where("position", "<", before)
    .where(sql<SqlBool>`status + position - id = 0`)
    .orderBy("position", "desc");
  return [...(await replayed.execute()), ...(await inPlace.execute())];
}

/** Deliveries that could match, newest first. Older ones that could match have ids below `rest`, if there are any. */
interface Keys {
  keys: DeliveryKey[];
  rest: number | undefined;
}

async function findByStatus(
  tx: Transaction,
  queue: Queue,
  status: DeliveryStatus | undefined,
  before: number,
  count: number,
): Promise<Keys> {
  const mayBeInRuns = status === undefined || status === "succeeded";
  const [rows, inRuns] = await Promise.all([
    rowsWithStatus(tx, queue, status, before, count),
    mayBeInRuns ? listRunIds(tx, queue.webhook_id, before, "desc", count) : [],
  ]);
  const newest = [...rows.map(({ id }) => id), ...inRuns].sort((a, b) => b - a).slice(0, count);
  return { keys: newest.map((id) => [queue.webhook_id, id]), rest: newest[count - 1] };
}

const keysAmong = (events: EventHeader[], queue: Queue, before: number) =>
  events.flatMap(deliveryKeysOf).filter(([webhookId, id]) => webhookId === queue.webhook_id && id < before);

/** The id above all backfilled deliveries, or 0 if none lies below `before`. */
const aboveBackfilled = ({ first_backfilled_id: first, last_backfilled_id: last }: Queue, before: number) =>
  first !== null && last !== null && first < before ? last + 1 : 0;

/** Goes by whichever filter reaches further back. Types are found through the org's events. */
async function findCandidates(
  tx: Transaction,
  queue: Queue,
  { eventId, status, type }: DeliveryQuery,
  before: number,
  count: number,
): Promise<Keys> {
  const orgId = queue.org_id;
  if (eventId !== undefined)
    return { keys: keysAmong(await findEvents(tx, orgId, [eventId]), queue, before), rest: undefined };
  const byStatus = await findByStatus(tx, queue, status, before, count);
  if (type === undefined || type === "*" || byStatus.rest === undefined) return byStatus;

  // Backfilled deliveries are not in the order of their events, so events can lead only to those above or below them.
  const floor = aboveBackfilled(queue, before);
  if (byStatus.rest < floor) return byStatus;
  const [newest] = (await readDeliveries(tx, byStatus.keys.slice(0, 1))) as [StoredDelivery];
  const stretch = { orgId, descending: true, from: { org_id: orgId, created_at: newest.event_at + 1 }, through: 0 };
  const events = await readCandidates(tx, stretch, [[patternKey(type)]], count);
  const rest = Math.max(events[count - 1]?.first_delivery_id ?? 0, floor);
  const keys = keysAmong(events, queue, before).filter(([, id]) => id >= floor);
  return rest < byStatus.rest ? { keys, rest: rest || undefined } : byStatus;
}

export async function listDeliveries(tx: Transaction, query: DeliveryQuery): Promise<Page<Delivery>> {
  const { queue } = await requireWebhook(tx, query);
  const [lowest, beyond] = await Promise.all([
    firstDeliveryIdFrom(tx, queue.org_id, query.since),
    firstDeliveryIdFrom(tx, queue.org_id, query.until),
  ]);
  // Above `beyond`, only a backfilled delivery can be of an event before `until`.
  const skipLater = (before: number) => Math.min(before, Math.max(beyond, aboveBackfilled(queue, before)));
  return fillPage(tx, query, {
    start: pageById("deliveries", query).before,
    cursorAt: (before) => encodeCursor("deliveries", before),
    async next(before, count) {
      const { keys, rest } = await findCandidates(tx, queue, query, skipLater(before), count);
      return { found: keys.map((key) => ({ key, place: key[1] })), rest: rest && rest > lowest ? rest : undefined };
    },
  });
}

export async function getDelivery(tx: Transaction, ref: WebhookRef & { deliveryId: number }): Promise<Delivery> {
  const delivery = await showDelivery(tx, (await requireWebhook(tx, ref)).queue, ref.deliveryId);
  if (!delivery) throw notFound("delivery");
  return delivery;
}

export async function listEventDeliveries(
  tx: Transaction,
  query: PageQuery & { orgId: number; id: string },
): Promise<Page<Delivery> & { deleted_webhooks: number }> {
  const page = pageById("event deliveries", query);
  const all = deliveryKeysOf(await requireEvent(tx, query.orgId, query.id));
  const webhookIds = new Set(all.map(([webhookId]) => webhookId));
  const found = await tx.db
    .selectFrom("webhooks")
    .select("id")
    .where(isIn(tx, "id", [...webhookIds]))
    .execute();
  const remaining = new Set(found.map(({ id }) => id));
  const keys = all.filter(([webhookId, id]) => id > page.after && remaining.has(webhookId));
  const { count, deliveries } = await readLeadingDeliveries(tx, keys, LIMITS.pageBytes);
  const filled = page.of(await showDeliveries(tx, deliveries), (delivery) => delivery);
  const last = count < keys.length && !filled.has_more ? keys[count - 1] : undefined;
  return {
    ...filled,
    ...(last && { next_cursor: encodeCursor("event deliveries", last[1]), has_more: true }),
    deleted_webhooks: webhookIds.size - remaining.size,
  };
}

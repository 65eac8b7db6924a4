import { type SqlBool, sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import type { Delivery, DeliveryStatus } from "../../protocol/api/deliveries.js";
import { LIMITS } from "../../protocol/limits.js";
import { matchesPattern } from "../../protocol/patterns.js";
import { notFound } from "../../protocol/problem.js";
import { formatMicros, formatMillis } from "../../protocol/time.js";
import { encodeCursor, type PageQuery, pageById } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { readCandidates } from "../events/feed-index.js";
import { showAttempts } from "../rows/attempt-log.js";
import { readDeliveries, readLeadingDeliveries, type StoredDelivery } from "../rows/delivery-rows.js";
import { deliveryKeysOf, type EventHeader, findEvents, readHeaders, requireEvent } from "../rows/event-rows.js";
import { patternKey } from "../rows/index-keys.js";
import { firstWaiting, IS_WAITING } from "../rows/placement.js";
import type { Queue } from "../rows/queue-changes.js";
import { type DeliveryKey, listRunIds } from "../rows/runs.js";
import { requireWebhook, type WebhookRef } from "../rows/webhook-rows.js";
import { withBatchResponses } from "./batch-responses.js";

const STATUS_NAMES = Object.keys(STATUS) as DeliveryStatus[];
/** A page ends, however short, once it has passed over this many deliveries. */
const MOST_PASSED_OVER = 4000;

export interface DeliveryQuery extends WebhookRef, PageQuery {
  status?: DeliveryStatus | undefined;
  type?: string | undefined;
  eventId?: string | undefined;
}

/** Gives an org's deliveries as the API shows them. Those of a deleted webhook are left out. */
async function showDeliveries(tx: Transaction, orgId: number, deliveries: StoredDelivery[]): Promise<Delivery[]> {
  if (deliveries.length === 0) return [];
  const events = await readHeaders(
    tx,
    deliveries.map(({ event_at }) => ({ org_id: orgId, created_at: event_at })),
  );
  const webhooks = await tx.db
    .selectFrom("webhooks")
    .select(["id", "public_id"])
    .where(isIn(tx, "id", [...new Set(deliveries.map(({ webhook_id }) => webhook_id))]))
    .execute();
  const eventAt = new Map(events.map((event) => [event.created_at, event]));
  const publicIdOf = new Map(webhooks.map(({ id, public_id }) => [id, public_id]));
  return deliveries.flatMap((delivery) => {
    const [event, publicId] = [eventAt.get(delivery.event_at), publicIdOf.get(delivery.webhook_id)];
    if (!event || !publicId) return [];
    return {
      id: delivery.id,
      webhook_id: publicId,
      event_id: event.id,
      type: event.type,
      sequence: delivery.sequence,
      status: STATUS_NAMES[delivery.status] as DeliveryStatus,
      created_at: formatMicros(delivery.event_at),
      next_attempt_at: delivery.next_attempt_at ? formatMillis(delivery.next_attempt_at) : null,
      attempts: showAttempts(delivery.log),
    };
  });
}

async function showDelivery(tx: Transaction, queue: Queue, id: number | null | undefined) {
  const found = id ? await readDeliveries(tx, [[queue.webhook_id, id]]) : [];
  const whole = await Promise.all(found.map((delivery) => withBatchResponses(tx, delivery)));
  return (await showDeliveries(tx, queue.org_id, whole)).at(0);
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
interface Candidates {
  keys: DeliveryKey[];
  rest: number | undefined;
}

async function findByStatus(
  tx: Transaction,
  queue: Queue,
  status: DeliveryStatus | undefined,
  before: number,
  count: number,
): Promise<Candidates> {
  const ids = (await rowsWithStatus(tx, queue, status, before, count)).map(({ id }) => id);
  if (status === undefined || status === "succeeded")
    ids.push(...(await listRunIds(tx, queue.webhook_id, before, "desc", count)));
  const newest = ids.sort((a, b) => b - a).slice(0, count);
  return { keys: newest.map((id) => [queue.webhook_id, id]), rest: newest[count - 1] };
}

const keysAmong = (events: EventHeader[], queue: Queue, before: number) =>
  events.flatMap(deliveryKeysOf).filter(([webhookId, id]) => webhookId === queue.webhook_id && id < before);

/** Goes by whichever filter reaches further back. Types are found through the org's events. */
async function findCandidates(
  tx: Transaction,
  queue: Queue,
  { eventId, status, type }: DeliveryQuery,
  before: number,
  count: number,
): Promise<Candidates> {
  const orgId = queue.org_id;
  if (eventId !== undefined)
    return { keys: keysAmong(await findEvents(tx, orgId, [eventId]), queue, before), rest: undefined };
  const byStatus = await findByStatus(tx, queue, status, before, count);
  if (type === undefined || type === "*" || byStatus.rest === undefined) return byStatus;

  const [newest] = (await readDeliveries(tx, byStatus.keys.slice(0, 1))) as [StoredDelivery];
  const stretch = { orgId, descending: true, from: { org_id: orgId, created_at: newest.event_at + 1 }, through: 0 };
  const events = await readCandidates(tx, stretch, [[patternKey(type)]], count);
  const rest = events[count - 1]?.first_delivery_id;
  return (rest ?? 0) < byStatus.rest ? { keys: keysAmong(events, queue, before), rest } : byStatus;
}

export async function listDeliveries(tx: Transaction, query: DeliveryQuery): Promise<Page<Delivery>> {
  const { queue } = await requireWebhook(tx, query);
  const page = pageById("deliveries", query);
  const matches = ({ status, type }: Delivery) =>
    (query.status === undefined || status === query.status) &&
    (query.type === undefined || matchesPattern(query.type, type));
  const found: Delivery[] = [];
  let { before } = page;
  let bytesLeft = LIMITS.deliveryPageBytes;
  for (let count = page.fetch, seen = 0; seen < MOST_PASSED_OVER; seen += count, count = LIMITS.pageItems) {
    const { keys, rest } = await findCandidates(tx, queue, query, before, count);
    const read = await readLeadingDeliveries(tx, keys, bytesLeft);
    found.push(...(await showDeliveries(tx, queue.org_id, read.deliveries)).filter(matches));
    const isCutShort = read.count < keys.length;
    const next = isCutShort ? keys[read.count - 1]?.[1] : rest;
    const filled = page.of(found, (delivery) => delivery);
    if (filled.has_more || next === undefined) return filled;
    before = next;
    bytesLeft -= read.deliveries.reduce((bytes, { log }) => bytes + (log?.length ?? 0), 0);
    if (isCutShort || bytesLeft <= 0) break;
  }
  return { data: found, next_cursor: encodeCursor("deliveries", before), has_more: true };
}

export async function getDelivery(tx: Transaction, ref: WebhookRef & { deliveryId: number }): Promise<Delivery> {
  const delivery = await showDelivery(tx, (await requireWebhook(tx, ref)).queue, ref.deliveryId);
  if (!delivery) throw notFound("delivery");
  return delivery;
}

export async function listEventDeliveries(
  tx: Transaction,
  query: PageQuery & { orgId: number; id: string },
): Promise<Page<Delivery>> {
  const page = pageById("event deliveries", query);
  const all = deliveryKeysOf(await requireEvent(tx, query.orgId, query.id));
  const keys = all.filter(([, id]) => id > page.after);
  const { count, deliveries } = await readLeadingDeliveries(tx, keys, LIMITS.deliveryPageBytes);
  const filled = page.of(await showDeliveries(tx, query.orgId, deliveries), (delivery) => delivery);
  const last = count < keys.length && !filled.has_more ? keys[count - 1] : undefined;
  return last ? { ...filled, next_cursor: encodeCursor("event deliveries", last[1]), has_more: true } : filled;
}

export async function getQueue(tx: Transaction, ref: WebhookRef) {
  const { queue } = await requireWebhook(tx, ref);
  const head = await showDelivery(tx, queue, (await firstWaiting(tx, queue.webhook_id))?.id);
  const failed = await showDelivery(tx, queue, queue.last_failed_id);
  const lastFailure = failed?.attempts.findLast((attempt) => !attempt.ok);
  return { backlog: queue.backlog, head: head ?? null, last_failure: lastFailure ?? null };
}

import { type SqlBool, sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import type { Delivery, DeliveryStatus } from "../../protocol/api/deliveries.js";
import { LIMITS } from "../../protocol/limits.js";
import { matchesPattern } from "../../protocol/patterns.js";
import { notFound } from "../../protocol/problem.js";
import { formatMicros, formatMillis } from "../../protocol/time.js";
import { countFitting, encodeCursor, type PageQuery, pageById } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { matchingTypes } from "../events/catalog.js";
import { showAttempts } from "../rows/attempt-log.js";
import { deliveryKeysOf, findEvents, isEventOfDelivery, requireEvent } from "../rows/event-rows.js";
import { typeKey } from "../rows/index-keys.js";
import { firstWaiting, IS_WAITING } from "../rows/placement.js";
import { deliveryKeyIsIn, type Queue } from "../rows/queue-changes.js";
import { requireWebhook, type WebhookRef } from "../rows/webhook-rows.js";

const STATUS_NAMES = Object.keys(STATUS) as DeliveryStatus[];
/** A pattern that matches more types than this is checked row by row, not through the index. */
const MOST_TYPES_LOOKED_UP = 100;
const MOST_PASSED_OVER = 4000;

export interface DeliveryQuery extends WebhookRef, PageQuery {
  status?: DeliveryStatus | undefined;
  type?: string | undefined;
  eventId?: string | undefined;
}

async function readShown(tx: Transaction, keys: [number, number][]) {
  return tx.db
    .selectFrom("deliveries")
    .innerJoin("events", (join) => join.on(isEventOfDelivery()))
    .select([
      "deliveries.id",
      sql<string>`(select public_id from webhooks where webhooks.id = webhook_id)`.as("public_id"),
      "events.id as event_id",
      "type",
      "sequence",
      "status",
      "event_at",
      "next_attempt_at",
      "log",
    ])
    .where(deliveryKeyIsIn(tx, keys))
    .execute();
}
type Shown = Awaited<ReturnType<typeof readShown>>[number];

function show(row: Shown): Delivery {
  return {
    id: row.id,
    webhook_id: row.public_id,
    event_id: row.event_id,
    type: row.type,
    sequence: row.sequence,
    status: STATUS_NAMES[row.status] as DeliveryStatus,
    created_at: formatMicros(row.event_at),
    next_attempt_at: row.next_attempt_at ? formatMillis(row.next_attempt_at) : null,
    attempts: showAttempts(row.log),
  };
}

async function showDelivery(
  tx: Transaction,
  webhookId: number,
  id: number | null | undefined,
): Promise<Delivery | undefined> {
  return id ? (await readShown(tx, [[webhookId, id]])).map(show)[0] : undefined;
}

const countOnPage = (rows: Shown[]) => countFitting(rows, LIMITS.pageBytes, (row) => row.log?.length ?? 0);

/** The ids of a webhook's newest deliveries with a status. Each query is shaped for the index that serves it. */
async function idsWithStatus(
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

async function idsWithTypes(tx: Transaction, queue: Queue, types: string[], before: number, count: number) {
  const newest = tx.db
    .selectFrom("deliveries")
    .select("id")
    .where("webhook_id", "=", queue.webhook_id)
    .where("id", "<", before)
    .orderBy("id", "desc")
    .limit(count);
  const found: { id: number }[] = [];
  for (const indexKey of new Set(types.map(typeKey)))
    found.push(...(await newest.where("type_term", "=", indexKey).execute()));
  return found;
}

/** The next ids that could match, newest first, by whichever filter reaches further back. */
async function readCandidates(
  tx: Transaction,
  queue: Queue,
  query: DeliveryQuery,
  before: number,
  count: number,
): Promise<number[]> {
  if (query.eventId !== undefined) {
    const keys = (await findEvents(tx, queue.org_id, [query.eventId])).flatMap(deliveryKeysOf);
    return keys.filter(([webhookId, id]) => webhookId === queue.webhook_id && id < before).map(([, id]) => id);
  }
  const newest = (rows: { id: number }[]) =>
    rows
      .map((row) => row.id)
      .sort((a, b) => b - a)
      .slice(0, count);
  const byStatus = newest(await idsWithStatus(tx, queue, query.status, before, count));
  if (query.type === undefined || query.type === "*") return byStatus;
  const types = query.type.endsWith("*")
    ? await matchingTypes(tx, queue.org_id, query.type, MOST_TYPES_LOOKED_UP)
    : [query.type];
  if (types.length === MOST_TYPES_LOOKED_UP) return byStatus;
  const byType = newest(await idsWithTypes(tx, queue, types, before, count));
  return (byType[count - 1] ?? 0) < (byStatus[count - 1] ?? 0) ? byType : byStatus;
}

export async function listDeliveries(tx: Transaction, query: DeliveryQuery): Promise<Page<Delivery>> {
  const { queue } = await requireWebhook(tx, query);
  const page = pageById("deliveries", query);
  const matches = (row: Shown) =>
    (query.status === undefined || row.status === STATUS[query.status]) &&
    (query.type === undefined || matchesPattern(query.type, row.type));
  const found: Shown[] = [];
  let { before } = page;
  for (let count = page.fetch, seen = 0; seen < MOST_PASSED_OVER; seen += count, count = LIMITS.pageItems) {
    const ids = await readCandidates(tx, queue, query, before, count);
    const rows = await readShown(
      tx,
      ids.map((id) => [queue.webhook_id, id]),
    );
    found.push(...rows.filter(matches).sort((a, b) => b.id - a.id));
    const filled = page.of(found, show, countOnPage(found));
    if (filled.has_more || ids.length < count) return filled;
    before = ids.at(-1) ?? 0;
  }
  return { data: found.map(show), next_cursor: encodeCursor("deliveries", before), has_more: true };
}

export async function getDelivery(tx: Transaction, ref: WebhookRef & { deliveryId: number }): Promise<Delivery> {
  const delivery = await showDelivery(tx, (await requireWebhook(tx, ref)).queue.webhook_id, ref.deliveryId);
  if (!delivery) throw notFound("delivery");
  return delivery;
}

export async function listEventDeliveries(
  tx: Transaction,
  query: PageQuery & { orgId: number; id: string },
): Promise<Page<Delivery>> {
  const page = pageById("event deliveries", query);
  const keys = deliveryKeysOf(await requireEvent(tx, query.orgId, query.id)).filter(([, id]) => id > page.after);
  const rows = (await readShown(tx, keys)).sort((a, b) => a.id - b.id);
  return page.of(rows, show, countOnPage(rows));
}

export async function getQueue(tx: Transaction, ref: WebhookRef) {
  const { queue } = await requireWebhook(tx, ref);
  const head = await showDelivery(tx, queue.webhook_id, (await firstWaiting(tx, queue.webhook_id))?.id);
  const failed = await showDelivery(tx, queue.webhook_id, queue.last_failed_id);
  const lastFailure = failed?.attempts.findLast((attempt) => !attempt.ok);
  return { backlog: queue.backlog, head: head ?? null, last_failure: lastFailure ?? null };
}

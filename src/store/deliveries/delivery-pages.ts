import type { Page } from "../../protocol/api/common.js";
import type { Delivery, DeliveryStatus } from "../../protocol/api/deliveries.js";
import { LIMITS } from "../../protocol/limits.js";
import { matchesPattern } from "../../protocol/patterns.js";
import { formatMicros, formatMillis } from "../../protocol/time.js";
import { DEFAULT_PAGE_SIZE, type PageQuery } from "../core/paging.js";
import { STATUS } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { showAttempts } from "../rows/attempt-log.js";
import { readLeadingDeliveries, type StoredDelivery } from "../rows/delivery-rows.js";
import { eventKeyIsIn } from "../rows/event-rows.js";
import type { DeliveryKey } from "../rows/runs.js";

const STATUS_NAMES = Object.keys(STATUS) as DeliveryStatus[];
/** A page ends, however short, once it has passed over this many deliveries. */
const MOST_PASSED_OVER = 1000;

export interface DeliveryFilter extends PageQuery {
  status?: DeliveryStatus | undefined;
  type?: string | undefined;
  /** Bounds on the event's time, in microseconds. `until` is exclusive. */
  since: number;
  until: number;
}

/** Gives deliveries as the API shows them. Those of a deleted webhook are left out. */
export async function showDeliveries(tx: Transaction, deliveries: StoredDelivery[]): Promise<Delivery[]> {
  if (deliveries.length === 0) return [];
  const webhookRows = await tx.db
    .selectFrom("webhooks")
    .innerJoin("orgs", "orgs.id", "webhooks.org_id")
    .select(["webhooks.id", "public_id", "org_id", "orgs.uid as org"])
    .where(isIn(tx, "webhooks.id", [...new Set(deliveries.map(({ webhook_id }) => webhook_id))]))
    .execute();
  const webhooks = new Map(webhookRows.map((webhook) => [webhook.id, webhook]));
  const eventKeys = deliveries.map(({ webhook_id, event_at }) => ({
    org_id: webhooks.get(webhook_id)?.org_id ?? 0,
    created_at: event_at,
  }));
  const eventRows = await tx.db
    .selectFrom("events")
    .select(["org_id", "created_at", "id", "type"])
    .where(eventKeyIsIn(tx, eventKeys))
    .execute();
  const events = new Map(eventRows.map((event) => [`${event.org_id} ${event.created_at}`, event]));
  return deliveries.flatMap((delivery) => {
    const webhook = webhooks.get(delivery.webhook_id);
    const event = events.get(`${webhook?.org_id} ${delivery.event_at}`);
    if (!webhook || !event) return [];
    return {
      id: delivery.id,
      org: webhook.org ?? "",
      webhook_id: webhook.public_id,
      event_id: event.id,
      type: event.type,
      sequence: delivery.sequence,
      status: STATUS_NAMES[delivery.status] as DeliveryStatus,
      // Only the server that is sending knows, so the API fills this in.
      in_flight: false,
      created_at: formatMicros(delivery.event_at),
      next_attempt_at: delivery.next_attempt_at ? formatMillis(delivery.next_attempt_at) : null,
      attempts: showAttempts(delivery.log),
    };
  });
}

/** The next deliveries that could match, in the list's order, each with its place in that order. */
export interface Candidates<Place> {
  found: { key: DeliveryKey; place: Place }[];
  /** Where the search goes on, unless it has reached the end. */
  rest: Place | undefined;
}

export interface DeliverySearch<Place> {
  start: Place;
  /** Looks at about `count` deliveries that come after `place`. */
  next(place: Place, count: number): Promise<Candidates<Place>>;
  cursorAt(place: Place): string;
}

/** Fills a page with the candidates that match, within bounds on the rows looked at and the bytes read. */
export async function fillPage<Place>(
  tx: Transaction,
  { status, type, since, until, limit = DEFAULT_PAGE_SIZE }: DeliveryFilter,
  search: DeliverySearch<Place>,
): Promise<Page<Delivery>> {
  const data: Delivery[] = [];
  const goingOnAt = (place: Place) => ({ data, next_cursor: search.cursorAt(place), has_more: true });
  const isWanted = (row: StoredDelivery) =>
    (status === undefined || row.status === STATUS[status]) && row.event_at >= since && row.event_at < until;
  let place = search.start;
  let lastShown = place;
  let bytesLeft = LIMITS.pageBytes;
  for (
    let count = limit + 1, seen = 0;
    seen < MOST_PASSED_OVER;
    seen += count, count = Math.min(4 * count, LIMITS.pageItems)
  ) {
    const { found, rest } = await search.next(place, count);
    const places = new Map(found.map(({ key: [, id], place }) => [id, place]));
    const read = await readLeadingDeliveries(
      tx,
      found.map(({ key }) => key),
      bytesLeft,
    );
    for (const delivery of await showDeliveries(tx, read.deliveries.filter(isWanted))) {
      if (type !== undefined && !matchesPattern(type, delivery.type)) continue;
      if (data.length === limit) return goingOnAt(lastShown);
      data.push(delivery);
      lastShown = places.get(delivery.id) as Place;
    }
    if (read.count < found.length) return goingOnAt(found[read.count - 1]?.place as Place);
    if (rest === undefined) return { data, next_cursor: null, has_more: false };
    place = rest;
    bytesLeft -= read.deliveries.reduce((bytes, { log }) => bytes + (log?.length ?? 0), 0);
    if (bytesLeft <= 0) break;
  }
  return goingOnAt(place);
}

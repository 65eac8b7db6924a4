import { type SqlBool, sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import type { Delivery } from "../../protocol/api/deliveries.js";
import { matchesPattern } from "../../protocol/patterns.js";
import { decodeCursor, encodeCursor } from "../core/paging.js";
import { STATUS, type StatusCode } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { readCandidates } from "../events/feed-index.js";
import { deliveryKeysOf, eventKeyIsIn } from "../rows/event-rows.js";
import { patternKey } from "../rows/index-keys.js";
import { IS_WAITING } from "../rows/placement.js";
import { type Candidates, type DeliveryFilter, fillPage } from "./delivery-pages.js";

// Lists deliveries across webhooks, by their events' times. Routine deliveries have no index by time, which every
// publish would pay for, so they are found through their events. Those that had trouble have one.

/** A backlog of up to this size is read whole and sorted. In a larger one, a walk through the events soon meets some. */
const SMALL_BACKLOG = 10_000;

/** Many events go to no webhook, and reading some more of them costs less than another round. */
const FEWEST_EVENTS = 600;

export interface DeliverySearchQuery extends DeliveryFilter {
  /** Undefined looks across all orgs. */
  orgId: number | undefined;
}

/** The list runs down through these three. */
type Place = [eventAt: number, orgId: number, id: number];

const compare = (a: Place, b: Place) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
const bigints = (values: number[]) => sql.join(values.map((value) => sql`cast(${value} as bigint)`));

function toCandidates(
  rows: { webhook_id: number; id: number; event_at: number; org_id: number | null }[],
  count: number,
): Candidates<Place> {
  const found = rows.map(({ webhook_id, id, event_at, org_id }): Candidates<Place>["found"][number] => ({
    key: [webhook_id, id],
    place: [event_at, org_id ?? 0, id],
  }));
  return { found, rest: found[count - 1]?.place };
}

/** Spares a page the reading of deliveries that their events rule out. */
async function ofType(tx: Transaction, found: Candidates<Place>["found"], pattern: string) {
  const keys = found.map(({ place: [created_at, org_id] }) => ({ org_id, created_at }));
  const events = await tx.db
    .selectFrom("events")
    .select(["org_id", "created_at", "type"])
    .where(eventKeyIsIn(tx, keys))
    .execute();
  const matching = events.filter((event) => matchesPattern(pattern, event.type));
  const wanted = new Set(matching.map((event) => `${event.created_at} ${event.org_id}`));
  return found.filter(({ place: [eventAt, orgId] }) => wanted.has(`${eventAt} ${orgId}`));
}

function findTroubled(tx: Transaction, { orgId, since, type }: DeliverySearchQuery, status: StatusCode) {
  return async (place: Place, count: number) => {
    const below =
      orgId === undefined
        ? sql<SqlBool>`(event_at, org_id, id) < (${bigints(place)})`
        : sql<SqlBool>`org_id = ${orgId} and (event_at, id) < (${bigints([place[0], place[2]])})`;
    const rows = await tx.db
      .selectFrom("deliveries")
      .select(["webhook_id", "id", "event_at", "org_id"])
      .where(sql<SqlBool>`status = ${sql.lit(status)}`)
      .where(below)
      .where("event_at", ">=", since)
      .orderBy("event_at", "desc")
      .$if(orgId === undefined, (query) => query.orderBy("org_id", "desc"))
      .orderBy("id", "desc")
      .limit(count)
      .execute();
    const { found, rest } = toCandidates(rows, count);
    return { found: type === undefined ? found : await ofType(tx, found, type), rest };
  };
}

/** Gives nothing if the backlog is too large to be read whole. */
async function findInSmallBacklog(tx: Transaction, { orgId, since }: DeliverySearchQuery) {
  const queues = await tx.db
    .selectFrom("queues")
    .select(["webhook_id", "org_id", "backlog"])
    .where("backlog", ">", 0)
    .$if(orgId !== undefined, (query) =>
      query.where(sql<SqlBool>`webhook_id in (select id from webhooks where org_id = ${orgId})`),
    )
    .limit(SMALL_BACKLOG + 1)
    .execute();
  if (queues.reduce((sum, { backlog }) => sum + backlog, 0) > SMALL_BACKLOG) return undefined;
  const orgOf = new Map(queues.map(({ webhook_id, org_id }) => [webhook_id, org_id]));
  const waiting = await tx.db
    .selectFrom("deliveries")
    .select(["webhook_id", "id", "event_at"])
    .where(isIn(tx, "webhook_id", [...orgOf.keys()]))
    .where(IS_WAITING)
    .where("event_at", ">=", since)
    .execute();
  const rows = waiting.map((row) => ({ ...row, org_id: orgOf.get(row.webhook_id) ?? 0 }));
  const all = toCandidates(rows, 0).found.sort((a, b) => compare(b.place, a.place));
  return async (place: Place, count: number): Promise<Candidates<Place>> => {
    const found = all.filter((each) => compare(each.place, place) < 0).slice(0, count);
    return { found, rest: found[count - 1]?.place };
  };
}

function findThroughEvents(tx: Transaction, { orgId, type, since }: DeliverySearchQuery) {
  const indexKeys = type === undefined || type === "*" ? [] : [[patternKey(type)]];
  return async (place: Place, count: number): Promise<Candidates<Place>> => {
    // The event at `place` is read again, since a page can end among its deliveries.
    const from =
      orgId === undefined
        ? { created_at: place[0], org_id: place[1] + 1 }
        : { created_at: place[0] + 1, org_id: orgId };
    const eventCount = Math.max(count, FEWEST_EVENTS);
    const events = await readCandidates(tx, { orgId, descending: true, from, through: since }, indexKeys, eventCount);
    const found: Candidates<Place>["found"] = [];
    for (const event of events) {
      for (const key of deliveryKeysOf(event).sort((a, b) => b[1] - a[1])) {
        const own: Place = [event.created_at, event.org_id, key[1]];
        if (compare(own, place) < 0 && found.push({ key, place: own }) === count) return { found, rest: own };
      }
    }
    const last = events[eventCount - 1];
    return { found, rest: last && [last.created_at, last.org_id, 0] };
  };
}

async function chooseSearch(tx: Transaction, query: DeliverySearchQuery) {
  const { status = "succeeded" } = query;
  if (status === "succeeded") return findThroughEvents(tx, query);
  if (status === "pending") return (await findInSmallBacklog(tx, query)) ?? findThroughEvents(tx, query);
  return findTroubled(tx, query, STATUS[status]);
}

export async function searchDeliveries(tx: Transaction, query: DeliverySearchQuery): Promise<Page<Delivery>> {
  const list = `deliveries ${query.orgId ?? "all"}`;
  const start: Place =
    query.cursor === undefined ? [query.until, 0, 0] : decodeCursor(query.cursor, list, "number", "number", "number");
  const next = await chooseSearch(tx, query);
  return fillPage(tx, query, { start, next, cursorAt: (place) => encodeCursor(list, ...place) });
}

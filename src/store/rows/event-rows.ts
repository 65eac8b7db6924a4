import { type SqlBool, sql } from "kysely";
import { notFound } from "../../protocol/problem.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import { timeInEventId } from "../../rules/event-identity.js";
import type { Row } from "../core/tables.js";
import { isIn, pairIsIn, type Transaction } from "../core/transaction.js";

export const HEADER_COLUMNS = [
  "org_id",
  "created_at",
  "id",
  "type",
  "api_version",
  "object_type",
  "object_id",
  "erased",
  "size",
  "first_delivery_id",
  "webhook_ids",
] as const;

/** An event without its data. */
export type EventHeader = Pick<Row<"events">, (typeof HEADER_COLUMNS)[number]>;
export type EventKey = Pick<Row<"events">, "org_id" | "created_at">;

export function eventKeyIsIn(tx: Transaction, keys: readonly EventKey[]) {
  return pairIsIn(
    tx,
    "events",
    ["org_id", "created_at"],
    keys.map((key) => [key.org_id, key.created_at]),
  );
}

/** Joins a delivery to its event. The `+ 0` keeps a planner from reading all of an org that it believes to be small. */
export function isEventOfDelivery(orgId?: number) {
  // A subquery and not a join, from which a planner might start, and then read all of a webhook's deliveries.
  const org = orgId ?? sql`(select org_id from queues where queues.webhook_id = deliveries.webhook_id)`;
  return sql<SqlBool>`events.created_at = deliveries.event_at and events.org_id + 0 = ${org}`;
}

export function toWireEvent(event: EventHeader, data: string): WireEvent {
  return {
    id: event.id,
    type: event.type,
    createdAt: event.created_at,
    orgId: event.org_id,
    apiVersion: event.api_version,
    objectType: event.object_type,
    objectId: event.object_id,
    data,
  };
}

/** A webhook that the event was fanned out to or, with the id of its delivery, one that it was backfilled to. */
type Recipient = number | [webhookId: number, deliveryId: number];

/** The webhook id and delivery id of each delivery that the event was given. */
export function deliveryKeysOf(event: EventHeader): [number, number][] {
  return (JSON.parse(event.webhook_ids) as Recipient[]).map((recipient, at) =>
    typeof recipient === "number" ? [recipient, event.first_delivery_id + at] : recipient,
  );
}

export function wentTo(event: EventHeader, webhookId: number): boolean {
  return deliveryKeysOf(event).some(([id]) => id === webhookId);
}

/** The event's `webhook_ids` with one more. Backfills to webhooks that are gone are dropped, which bounds the list. */
export function withBackfilled(
  event: EventHeader,
  added: [number, number],
  mayHaveDeliveries: (webhookId: number) => boolean,
): string {
  const kept = (JSON.parse(event.webhook_ids) as Recipient[]).filter(
    (recipient) => typeof recipient === "number" || mayHaveDeliveries(recipient[0]),
  );
  return JSON.stringify([...kept, added]);
}

/** Where the delivery ids of an org's events from this time on begin. Later events were given higher ids. */
export async function firstDeliveryIdFrom(tx: Transaction, orgId: number, time: number): Promise<number> {
  const first = await tx.db
    .selectFrom("events")
    .select("first_delivery_id")
    .where("org_id", "=", orgId)
    .where("created_at", ">=", time)
    // Events that still wait for their fan-out have no ids yet.
    .where("created_at", "<", sql<number>`(select coalesce(fan_out_from, clock + 1) from orgs where id = ${orgId})`)
    .orderBy("created_at")
    .limit(1)
    .executeTakeFirst();
  return first?.first_delivery_id ?? Number.MAX_SAFE_INTEGER;
}

export function readHeaders(tx: Transaction, keys: readonly EventKey[]): Promise<EventHeader[]> {
  return tx.db.selectFrom("events").select(HEADER_COLUMNS).where(eventKeyIsIn(tx, keys)).execute();
}

export async function findEvents(tx: Transaction, orgId: number, ids: readonly string[]): Promise<EventHeader[]> {
  const inOrg = tx.db.selectFrom("events").select(HEADER_COLUMNS).where("org_id", "=", orgId);
  const times = ids
    .map(timeInEventId)
    .filter((time) => time !== undefined)
    .filter(Number.isSafeInteger);
  const keys = times.map((time) => ({ org_id: orgId, created_at: time }));
  const generated = keys.length > 0 ? await readHeaders(tx, keys) : [];
  const own = await inOrg
    .where("own_id", "=", sql.lit(1))
    .where(isIn(tx, "id", ids))
    .execute();
  const wanted = new Set(ids);
  // An id of the publisher's own may look like a generated one.
  return [...generated.filter((event) => wanted.has(event.id) && !own.some(({ id }) => id === event.id)), ...own];
}

export async function requireEvent(tx: Transaction, orgId: number, id: string): Promise<EventHeader> {
  const [event] = await findEvents(tx, orgId, [id]);
  if (!event) throw notFound("event, or it is past the retention time");
  return event;
}

export async function readEventData(tx: Transaction, key: EventKey): Promise<string | undefined> {
  const query = tx.db.selectFrom("events").select("data");
  return (await query.where("org_id", "=", key.org_id).where("created_at", "=", key.created_at).executeTakeFirst())
    ?.data;
}

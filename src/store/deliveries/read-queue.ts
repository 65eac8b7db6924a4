import { type SqlBool, sql } from "kysely";
import type { Ordering } from "../../protocol/api/webhook-settings.js";
import { LIMITS } from "../../protocol/limits.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import { takeFitting } from "../core/paging.js";
import { SLOTS } from "../core/slots.js";
import { STATUS } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { deliveryKeyIsIn, LOG_BYTES } from "../rows/delivery-rows.js";
import { isEventOfDelivery } from "../rows/event-rows.js";
import { firstWaiting, IS_WAITING, READY, segmentAt } from "../rows/placement.js";
import type { Queue } from "../rows/queue-changes.js";
import { type DestinationConfig, openWebhook, selectWebhooks, toDestination } from "../rows/webhook-rows.js";

export interface QueuedDelivery {
  id: number;
  position: number;
  sequence: number;
  attempts: number;
  queueKey: string | null;
  /** Whether its last attempt failed and used a retry. */
  isRetry?: boolean;
  /** The size of its attempt log, if it has one. */
  logBytes?: number;
  /** The length of the event's data; in bytes, if that is left out. */
  size: number;
  /** Its `data` is empty, which no JSON is, if that was too large to read ahead. */
  event: WireEvent;
  redeliveryId?: number;
}

export interface QueueRequest {
  orgId: number;
  webhookId: number;
  /** The version of the destination that the lane has. */
  version: number | undefined;
  /** In strict order: the last position that the lane has. */
  after: number;
  /** In the parallel orderings: the ids that the lane has. */
  held: number[];
  /** And their objects' queues: a skip frees an object's next delivery even while the skipped one is in flight. */
  heldQueues: string[];
  limit: number;
  /** With `per_object`: how many of one object may be given, which then follow each other and go in one batch. */
  mostPerObject: number;
  maxBytes: number;
  /** Larger data is left out. */
  maxInlineBytes: number;
}

export interface QueuePage {
  /** Only if the lane's is stale. */
  config: DestinationConfig | undefined;
  /** That of the backlog's front. Left out where the backlog was not looked at. */
  ordering?: Ordering;
  deliveries: QueuedDelivery[];
  /**
   * What lies beyond this page. `more`: read on. `end`: nothing; in strict order the next delivery follows `tail`.
   * `blocked`: nothing may go until `wakeAt`, an outcome or a change. `stopped`: the webhook is deleted or not active.
   */
  beyond: "more" | "end" | "blocked" | "stopped";
  tail: number;
  wakeAt: number | undefined;
  probing: boolean;
  failing: boolean;
}

/** Roughly what a delivery takes in memory, apart from its data. */
const ROW_BYTES = 400;

const DELETED: QueuePage = {
  ...{ config: undefined, deliveries: [], beyond: "stopped" },
  ...{ tail: 0, wakeAt: undefined, probing: false, failing: false },
};

function selectDeliveries(tx: Transaction, queue: Queue, { maxInlineBytes }: QueueRequest) {
  return tx.db
    .selectFrom("deliveries")
    .innerJoin("events", (join) => join.on(isEventOfDelivery(queue.org_id)))
    .select(["deliveries.id", "position", "sequence", "attempts", "queue_key", "next_attempt_at", "status"])
    .select(["events.id as event_id", "created_at", "type", "api_version", "object_type", "object_id", "traceparent"])
    .select(sql<number>`case when size <= ${maxInlineBytes} then size else octet_length(data) end`.as("size"))
    .select(sql<string>`case when size <= ${maxInlineBytes} then data else '' end`.as("data"))
    .select(LOG_BYTES)
    .where("deliveries.webhook_id", "=", queue.webhook_id);
}
type Selection = ReturnType<typeof selectDeliveries>;
type Found = Awaited<ReturnType<Selection["execute"]>>[number];
type Reading = Pick<QueuePage, "beyond" | "wakeAt"> & { rows: Found[] };

function toQueued(row: Found, orgId: number): QueuedDelivery {
  return {
    id: row.id,
    position: row.position,
    sequence: row.sequence,
    attempts: row.attempts,
    queueKey: row.queue_key,
    isRetry: row.status === STATUS.retrying,
    logBytes: row.log_bytes,
    size: row.size,
    event: {
      id: row.event_id,
      type: row.type,
      createdAt: row.created_at,
      orgId,
      apiVersion: row.api_version,
      traceparent: row.traceparent ?? undefined,
      objectType: row.object_type,
      objectId: row.object_id,
      data: row.data,
    },
  };
}

async function readInOrder(tx: Transaction, selection: Selection, { after, limit }: QueueRequest): Promise<Reading> {
  const rows = await selection
    .where(IS_WAITING)
    .where("position", ">", after)
    .orderBy("position")
    .limit(limit)
    .execute();
  const notDue = rows.findIndex((row) => (row.next_attempt_at ?? 0) > tx.now);
  if (notDue === -1) return { rows, beyond: rows.length === limit ? "more" : "end", wakeAt: undefined };
  return { rows: rows.slice(0, notDue), beyond: "blocked", wakeAt: rows[notDue]?.next_attempt_at ?? undefined };
}

async function readReady(tx: Transaction, selection: Selection, queue: Queue, request: QueueRequest): Promise<Reading> {
  if (queue.probe_at !== null && queue.probe_at > tx.now)
    return { rows: [], beyond: "blocked", wakeAt: queue.probe_at };
  const limit = queue.probe_at === null ? request.limit : 1;
  let free = selection
    .where(sql<SqlBool>`not (${isIn(tx, "deliveries.id", request.held)})`)
    .orderBy("next_attempt_at")
    .orderBy("position")
    .limit(limit);
  if (request.heldQueues.length > 0)
    free = free.where(sql<SqlBool>`(queue_key is null or not (${isIn(tx, "queue_key", request.heldQueues)}))`);
  const untried = await free.where("next_attempt_at", "=", READY).execute();
  const retries = await free.where("next_attempt_at", ">", READY).execute();
  const due = retries.filter((row) => (row.next_attempt_at ?? 0) <= tx.now);
  // Retries go first, so that a backlog cannot starve them. A probe prefers an object that has not failed.
  const rows = (queue.probe_at === null ? [...due, ...untried] : [...untried, ...due]).slice(0, limit);
  const wakeAt = retries[due.length]?.next_attempt_at ?? undefined;
  const beyond = rows.length === limit && queue.probe_at === null ? "more" : "end";
  const isBatch = request.mostPerObject > 1 && queue.probe_at === null;
  return { rows: isBatch ? await withFollowers(tx, selection, queue, rows, request) : rows, beyond, wakeAt };
}

/** Puts after each object's first waiting delivery those that wait behind it, as many as fit in the page. */
async function withFollowers(
  tx: Transaction,
  selection: Selection,
  queue: Queue,
  heads: Found[],
  request: QueueRequest,
) {
  const leaders = heads.filter(({ queue_key, status }) => queue_key !== null && status === STATUS.pending);
  const each = Math.min(request.mostPerObject, Math.floor(LIMITS.deliveriesInFlight / leaders.length));
  const spareBytes = request.maxBytes - heads.reduce((bytes, { data }) => bytes + data.length, 0);
  if (leaders.length === 0 || each < 2 || spareBytes <= 0) return heads;
  const lines = await readObjectLines(tx, queue, leaders, each - 1);
  // A retry goes alone, and what the lane already holds must not go twice. Either ends its object's line.
  const held = new Set(request.held);
  const free = lines.flatMap((line) => {
    const end = line.findIndex(({ id, status }) => status !== STATUS.pending || held.has(id));
    return end === -1 ? line : line.slice(0, end);
  });
  const ids = takeFitting(free, spareBytes, ({ size }) => (size <= request.maxInlineBytes ? size : 0) + ROW_BYTES).map(
    ({ id }) => id,
  );
  if (ids.length === 0) return heads;
  const byObject = new Map(leaders.map((head) => [head.queue_key, [head]]));
  const followers = await selection
    .where(
      deliveryKeyIsIn(
        tx,
        ids.map((id) => [queue.webhook_id, id]),
      ),
    )
    .execute();
  for (const row of followers.sort((a, b) => a.position - b.position)) byObject.get(row.queue_key)?.push(row);
  return heads.flatMap((head) => byObject.get(head.queue_key) ?? head);
}

/** For each of these deliveries: the next `count` of its object, in order, without their data. */
async function readObjectLines(tx: Transaction, queue: Queue, heads: Found[], count: number) {
  // SQLite has no lateral join, so each object's line comes back as one text.
  const { rows } = await sql<{ line: string | null }>`
    select (
      select string_agg(next.id || ' ' || next.status || ' ' || (
        select size from events where org_id = ${queue.org_id} and created_at = next.event_at
      ), ',' order by next.position) from (
        select id, status, position, event_at from deliveries
        where webhook_id = ${queue.webhook_id} and queue_key = head.second and position > head.first
        order by position limit ${count}
      ) as next
    ) as line from ${tx.pairs(heads.map(({ position, queue_key }) => [position, queue_key as string]))} as head`.execute(
    tx.db,
  );
  return rows.map(({ line }) =>
    (line?.split(",") ?? []).map((entry) => {
      const [id, status, size] = entry.split(" ").map(Number) as [number, number, number];
      return { id, status, size };
    }),
  );
}

async function readRedelivery(
  tx: Transaction,
  selection: Selection,
  queue: Queue,
): Promise<QueuedDelivery | undefined> {
  const asked = await tx.db
    .selectFrom("redeliveries")
    .selectAll()
    .where("webhook_id", "=", queue.webhook_id)
    .orderBy("id")
    .limit(1)
    .executeTakeFirst();
  const row = asked && (await selection.where("deliveries.id", "=", asked.delivery_id).executeTakeFirst());
  return row && { ...toQueued(row, queue.org_id), redeliveryId: asked.id };
}

/** Gives a lane what it may send next. */
export async function readQueue(tx: Transaction, request: QueueRequest): Promise<QueuePage> {
  const row = await selectWebhooks(tx).where("webhooks.id", "=", request.webhookId).executeTakeFirst();
  if (!row) return DELETED;
  const webhook = openWebhook(row);
  const { queue, settings } = webhook;
  const page: QueuePage = {
    config: request.version === queue.version ? undefined : toDestination(tx, webhook),
    deliveries: [],
    beyond: "blocked",
    tail: queue.tail,
    wakeAt: undefined,
    probing: queue.probe_at !== null,
    failing: queue.failures > 0,
  };

  let selection = selectDeliveries(tx, queue, request);
  const redelivery = request.after === 0 ? await readRedelivery(tx, selection, queue) : undefined;
  // It goes before all else, but only once nothing is in flight.
  if (redelivery) return request.held.length > 0 ? page : { ...page, deliveries: [redelivery] };
  if (queue.status !== "active") return { ...page, beyond: "stopped" };

  const head = queue.segments === null ? undefined : await firstWaiting(tx, queue.webhook_id);
  const segment = head && segmentAt(queue, head.position);
  if (segment?.handling === "skip") return page;
  if (segment) selection = selection.where("position", "<=", segment.through);
  const ordering = segment?.handling ?? settings.ordering;
  const { rows, beyond, wakeAt } = await (ordering === "strict"
    ? readInOrder(tx, selection, request)
    : readReady(tx, selection, queue, request));

  const fitting = takeFitting(rows, request.maxBytes, (each) => each.data.length);
  const deliveries = fitting.map((each) => toQueued(each, queue.org_id));
  if (fitting.length < rows.length) return { ...page, ordering, deliveries, beyond: "more" };
  // The end of a segment is not the end of the queue: what follows waits until the segment has drained.
  return { ...page, ordering, deliveries, wakeAt, beyond: segment && beyond === "end" ? "blocked" : beyond };
}

/** The webhooks in these slots that have something to send, now or later. */
export async function findWebhooksWithWork(tx: Transaction, slots: number[]): Promise<number[]> {
  const { rows } = await sql<{ webhook_id: number }>`
    select webhook_id from (
      select webhook_id from queues where backlog > 0 and status = 'active' union select webhook_id from redeliveries
    ) as busy where webhook_id % ${sql.lit(SLOTS)} ${tx.among(slots)}`.execute(tx.db);
  return rows.map((row) => row.webhook_id);
}

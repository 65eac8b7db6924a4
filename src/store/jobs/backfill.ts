import { sql } from "kysely";
import { matchesAnyPattern } from "../../protocol/patterns.js";
import { FilterSubject } from "../../rules/filter.js";
import type { VisibleSettings } from "../../rules/webhook-config.js";
import { bulkUpdate } from "../core/bulk.js";
import { BYTES_PER_STEP, ROWS_PER_STEP } from "../core/operation.js";
import { type LockedOrg, reserveDeliveryIds, saveOrgCounters } from "../core/org-lock.js";
import { takeFitting } from "../core/paging.js";
import type { Transaction } from "../core/transaction.js";
import { insertDeliveries } from "../events/fan-out.js";
import { readCandidates } from "../events/feed-index.js";
import {
  deliveryKeysOf,
  type EventHeader,
  eventKeyIsIn,
  toWireEvent,
  wentTo,
  withBackfilled,
} from "../rows/event-rows.js";
import { objectIdKey } from "../rows/index-keys.js";
import { placeIn, releaseHeads } from "../rows/placement.js";
import type { Queue } from "../rows/queue-changes.js";
import { UsageCounter } from "../rows/usage.js";
import { readWebhooks } from "../rows/webhook-rows.js";
import type { JobStep } from "./job-step.js";

const LATER_EVENTS_PER_READ = 100;
const LATER_READS_PER_STEP = 40;
const MOST_REMEMBERED_OBJECTS = 100;

const saveRecipients = bulkUpdate("events", ["org_id", "created_at"], ["webhook_ids"]);
const saveQueues = bulkUpdate(
  "queues",
  ["webhook_id"],
  ["next_sequence", "tail", "backlog", "first_backfilled_id", "last_backfilled_id"],
);

/** An object's events have been searched up to the time `through`. The webhook has the one at `latest`, or that is 0. */
type Search = [object: string, through: number, latest: number];

export interface Backfill {
  webhookId: number;
  /** The time of the first event looked at. */
  startedAt: number | undefined;
  /** The times of the last event dealt with, and of the last one to deal with. */
  after: number;
  through: number;
  /** Kept from step to step, so that a busy object's later events are not read again for each of its earlier ones. */
  searches: Search[];
  /** If the queue's differs, another backfill has added deliveries that the searches missed. */
  lastBackfilledId: number | null;
}

/** Tells whether a webhook has a later event of an event's object or, for an event without one, any later event. */
class LaterEvents {
  readonly #searches: Map<string, Search>;
  #readsLeft = LATER_READS_PER_STEP;

  constructor(
    private readonly tx: Transaction,
    private readonly org: LockedOrg,
    private readonly backfill: Backfill,
  ) {
    this.#searches = new Map(backfill.searches.map((search) => [search[0], search]));
  }

  get searches(): Search[] {
    return [...this.#searches.values()].slice(-MOST_REMEMBERED_OBJECTS);
  }

  /** Ask in the order of the events' times. Gives nothing once the step has read its share. */
  async existAfter({ created_at, object_type, object_id }: EventHeader): Promise<boolean | undefined> {
    const { id: orgId, clock } = this.org;
    const object = JSON.stringify([object_type, object_id]);
    let [, through, latest] = this.#searches.get(object) ?? [object, 0, 0];
    through = Math.max(through, created_at);
    while (latest < created_at && through < clock) {
      if (this.#readsLeft-- <= 0) return undefined;
      const stretch = { orgId, descending: false, from: { org_id: orgId, created_at: through }, through: clock };
      const indexKeys = object_id === null ? [] : [[objectIdKey(object_id)]];
      const later = await readCandidates(this.tx, stretch, indexKeys, LATER_EVENTS_PER_READ);
      const had = later.findLast(
        (event) =>
          (object_id === null || (event.object_id === object_id && event.object_type === object_type)) &&
          wentTo(event, this.backfill.webhookId),
      );
      latest = had?.created_at ?? latest;
      through = later[LATER_EVENTS_PER_READ - 1]?.created_at ?? clock;
      this.#searches.delete(object);
      this.#searches.set(object, [object, through, latest]);
    }
    return latest > created_at;
  }
}

/** Those of the events that the webhook subscribes to and has no delivery for. */
async function findMissed(tx: Transaction, webhookId: number, settings: VisibleSettings, events: EventHeader[]) {
  const missed = events.filter(
    (event) => !event.erased && matchesAnyPattern(settings.events, event.type) && !wentTo(event, webhookId),
  );
  const { filter } = settings;
  if (!filter || missed.length === 0) return missed;
  const rows = await tx.db
    .selectFrom("events")
    .select(["created_at", "data"])
    .where(eventKeyIsIn(tx, missed))
    .execute();
  const dataAt = new Map(rows.map((row) => [row.created_at, row.data]));
  return missed.filter((event) =>
    new FilterSubject(toWireEvent(event, dataAt.get(event.created_at) ?? "null")).passes(filter),
  );
}

/** Those of the events' webhooks that exist, or whose deliveries are still being deleted. */
async function findWebhooksInUse(tx: Transaction, events: EventHeader[]): Promise<Set<number>> {
  const ids = new Set(events.flatMap(deliveryKeysOf).map(([webhookId]) => webhookId));
  const hasRowIn = (table: string) => sql`exists (select 1 from ${sql.table(table)} where webhook_id = webhook.first)`;
  const { rows } = await sql<{ first: number }>`
    select first from ${tx.pairs([...ids].map((id) => [id, 0]))} as webhook
    where ${sql.join(["queues", "deliveries", "delivery_runs"].map(hasRowIn), sql` or `)}`.execute(tx.db);
  return new Set(rows.map((row) => row.first));
}

async function enqueue(
  tx: Transaction,
  org: LockedOrg,
  { queue, settings }: { queue: Queue; settings: VisibleSettings },
  missed: { event: EventHeader; isOutdated: boolean }[],
): Promise<void> {
  const { webhook_id } = queue;
  const inUse = await findWebhooksInUse(
    tx,
    missed.map(({ event }) => event),
  );
  await reserveDeliveryIds(tx, org, missed.length);
  const added = missed.map(({ event, isOutdated }) => {
    const id = org.next_delivery_id++;
    queue.first_backfilled_id ??= id;
    Object.assign(queue, { last_backfilled_id: id, tail: id, backlog: queue.backlog + 1 });
    // A new sequence would make old state look new.
    const sequence = isOutdated ? 0 : queue.next_sequence++;
    const place = placeIn(settings.ordering, event.object_type, event.object_id);
    return {
      delivery: { webhook_id, id, position: id, sequence, event_at: event.created_at, ...place },
      event: { ...event, webhook_ids: withBackfilled(event, [webhook_id, id], (other) => inUse.has(other)) },
    };
  });
  const deliveries = added.map(({ delivery }) => delivery);
  const usage = new UsageCounter();
  usage.add(org, tx.now * 1000, 0, added.length);
  await tx.write([
    insertDeliveries(deliveries),
    saveRecipients(added.map(({ event }) => event)),
    saveQueues([queue]),
    saveOrgCounters([org]),
    usage.endedDays,
  ]);
  await releaseHeads(tx, deliveries);
  tx.changes.woken.push(webhook_id);
}

export const backfillStep: JobStep<Backfill> = async (tx, org, backfill) => {
  const { webhookId, through } = backfill;
  const webhook = (await readWebhooks(tx, [webhookId])).get(webhookId);
  if (!webhook) return { processed: 0, done: true };
  const { queue, settings } = webhook;

  const from = { org_id: org.id, created_at: Math.max(backfill.after, org.expired_through) };
  const found = await readCandidates(tx, { orgId: org.id, descending: false, from, through }, [], ROWS_PER_STEP);
  const events = takeFitting(found, BYTES_PER_STEP, (event) => event.size + event.webhook_ids.length);
  const [first] = events;
  if (!first) return { processed: 0, done: true };

  if (backfill.lastBackfilledId !== queue.last_backfilled_id) backfill.searches = [];
  const laterEvents = new LaterEvents(tx, org, backfill);
  const missed: Parameters<typeof enqueue>[3] = [];
  backfill.after = events.length === found.length && found.length < ROWS_PER_STEP ? through : lastTime(events);
  for (const event of await findMissed(tx, webhookId, settings, events)) {
    const isOutdated = await laterEvents.existAfter(event);
    if (isOutdated === undefined) {
      backfill.after = event.created_at - 1;
      break;
    }
    missed.push({ event, isOutdated });
  }
  if (missed.length > 0) await enqueue(tx, org, webhook, missed);

  backfill.searches = laterEvents.searches;
  backfill.lastBackfilledId = queue.last_backfilled_id;
  backfill.startedAt ??= first.created_at;
  const progress = (backfill.after - backfill.startedAt) / Math.max(through - backfill.startedAt, 1);
  return { processed: missed.length, done: backfill.after >= through, progress };
};

const lastTime = (events: EventHeader[]) => (events.at(-1) as EventHeader).created_at;

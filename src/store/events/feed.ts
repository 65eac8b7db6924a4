import type { Page } from "../../protocol/api/common.js";
import { LIMITS } from "../../protocol/limits.js";
import { matchesAnyPattern } from "../../protocol/patterns.js";
import { Problem } from "../../protocol/problem.js";
import { feedEventText, type WireEvent } from "../../protocol/wire-body.js";
import { FilterSubject } from "../../rules/filter.js";
import { DEFAULT_PAGE_SIZE, decodeCursor, encodeCursor, type PageQuery, takeFitting } from "../core/paging.js";
import type { EarlierGeneration } from "../core/skip-ahead.js";
import { isIn, type Transaction } from "../core/transaction.js";
import {
  type EventHeader,
  type EventKey,
  eventKeyIsIn,
  readEventData,
  requireEvent,
  toWireEvent,
} from "../rows/event-rows.js";
import { objectIdKey, objectTypeKey, patternKey } from "../rows/index-keys.js";
import { requireWebhook } from "../rows/webhook-rows.js";
import { compareKeys, readCandidates, type Stretch } from "./feed-index.js";

/** A page ends, however short, once it has passed over this many events. */
const MOST_PASSED_OVER = 1000;
const LAST_ORG = 2 ** 31 - 1;

export interface FeedQuery extends PageQuery {
  /** Undefined looks across all orgs. */
  orgId: number | undefined;
  descending: boolean;
  types: string[] | undefined;
  since: number | undefined;
  before: number | undefined;
  objectType: string | undefined;
  objectId: string | undefined;
  webhookId: string | undefined;
}

/** Raises the feed's floor to the latest event. It then stands for every org at once, which a reader of all needs. */
export async function raiseFeedFloor(tx: Transaction): Promise<void> {
  if (!(await tx.excludeWriters())) return;
  const latest = tx.db.selectFrom("events").select((eb) => eb.fn.max("created_at").as("time"));
  await tx.db.updateTable("meta").set({ feed_floor: latest }).where("feed_floor", "<", latest).execute();
  // Retention may have been waiting for this.
  tx.changes.hasTasks = true;
}

/** Every event after `expired` and up to `settled` can be read, and no other will ever join them. */
async function readBounds(tx: Transaction, orgId: number | undefined) {
  const meta = await tx.db
    .selectFrom("meta")
    .select(["generation", "feed_floor", "swept_through"])
    .executeTakeFirstOrThrow();
  const { generation } = meta;
  if (orgId === undefined) return { generation, expired: meta.swept_through, settled: meta.feed_floor };
  const org = await tx.db
    .selectFrom("orgs")
    .select(["clock", "expired_through"])
    .where("id", "=", orgId)
    .executeTakeFirstOrThrow();
  return { generation, expired: org.expired_through, settled: org.clock };
}

/** Whether a cursor from before a failover stands at or before an event that has survived it. */
async function survives(tx: Transaction, orgId: number | undefined, generation: string, time: number, expired: number) {
  const meta = await tx.db.selectFrom("meta").select("earlier_generations").executeTakeFirstOrThrow();
  const earlier = (JSON.parse(meta.earlier_generations) as EarlierGeneration[]).find(([name]) => name === generation);
  if (!earlier) return false;
  if (time <= expired) return true;
  const stretch = { orgId, descending: false, from: { created_at: time - 1, org_id: LAST_ORG }, through: earlier[1] };
  return (await readCandidates(tx, stretch, [], 1)).length > 0;
}

async function readFilters(tx: Transaction, { orgId, types, objectType, objectId, webhookId }: FeedQuery) {
  const webhook =
    orgId === undefined || webhookId === undefined ? undefined : await requireWebhook(tx, { orgId, id: webhookId });
  const patternLists = [types, webhook?.settings.events].filter((patterns) => patterns !== undefined);
  return {
    indexKeySets: [
      ...(objectId === undefined ? [] : [[objectIdKey(objectId)]]),
      ...patternLists
        .filter((patterns) => !patterns.includes("*"))
        .map((patterns) => [...new Set(patterns.map(patternKey))]),
      ...(objectType === undefined ? [] : [[objectTypeKey(objectType)]]),
    ],
    matches: (event: EventHeader) =>
      (objectId === undefined || event.object_id === objectId) &&
      (objectType === undefined || event.object_type === objectType) &&
      patternLists.every((patterns) => matchesAnyPattern(patterns, event.type)),
    filter: webhook?.settings.filter,
  };
}

async function loadEvents(tx: Transaction, headers: EventHeader[], acrossOrgs: boolean) {
  if (headers.length === 0) return [];
  const rows = await tx.db
    .selectFrom("events")
    .select(["org_id", "created_at", "data"])
    .where(eventKeyIsIn(tx, headers))
    .execute();
  const dataOf = new Map(rows.map((row) => [`${row.org_id} ${row.created_at}`, row.data]));
  const orgIds = headers.map((header) => header.org_id);
  const orgs = acrossOrgs
    ? await tx.db
        .selectFrom("orgs")
        .select(["id", "uid"])
        .where(isIn(tx, "id", orgIds))
        .execute()
    : [];
  const uidOf = new Map(orgs.map((org) => [org.id, org.uid]));
  return headers
    .filter((header) => uidOf.get(header.org_id) !== null)
    .map((header) => ({
      event: toWireEvent(header, dataOf.get(`${header.org_id} ${header.created_at}`) ?? "null"),
      org: uidOf.get(header.org_id),
    }));
}

/** Fills a page from the stretch, and moves `stretch.from` past all that it has dealt with. */
async function scan(tx: Transaction, query: FeedQuery, stretch: Stretch): Promise<{ texts: string[]; more: boolean }> {
  const { indexKeySets, matches, filter } = await readFilters(tx, query);
  const limit = query.limit ?? DEFAULT_PAGE_SIZE;
  const texts: string[] = [];
  let bytesLeft = LIMITS.pageBytes;
  for (let count = limit + 1, seen = 0; seen < MOST_PASSED_OVER + limit; seen += count, count = LIMITS.pageItems) {
    const candidates = await readCandidates(tx, stretch, indexKeySets, count);
    const matching = candidates.filter(matches);
    const wanted = filter ? matching : matching.slice(0, limit - texts.length);
    const fitting = bytesLeft > 0 ? takeFitting(wanted, bytesLeft, (event) => event.size) : [];
    for (const { event, org } of await loadEvents(tx, fitting, query.orgId === undefined)) {
      bytesLeft -= event.data.length;
      if (filter && !new FilterSubject(event).passes(filter)) continue;
      if (texts.length === limit) return { texts, more: true };
      const text = feedEventText(event);
      texts.push(org ? `{"org":${JSON.stringify(org)},${text.slice(1)}` : text);
      stretch.from = { created_at: event.createdAt, org_id: event.orgId };
    }
    const cutShort = fitting.length < matching.length;
    stretch.from = (cutShort ? fitting : candidates).at(-1) ?? stretch.from;
    if (cutShort || candidates.length < count) return { texts, more: cutShort };
  }
  return { texts, more: true };
}

/** Gives a page whose items are JSON texts. */
export async function readFeed(tx: Transaction, query: FeedQuery): Promise<Page<string>> {
  const { orgId, descending } = query;
  const { generation, expired, settled } = await readBounds(tx, orgId);
  const first = Math.max(expired + 1, query.since ?? 0);
  const last = Math.min(settled, (query.before ?? Number.POSITIVE_INFINITY) - 1);
  const justAfter = (time: number): EventKey => ({ created_at: time, org_id: LAST_ORG });
  const stretch: Stretch = descending
    ? { orgId, descending, from: { created_at: Math.max(last + 1, 0), org_id: 0 }, through: first }
    : { orgId, descending, from: justAfter(first - 1), through: last };

  const list = `feed ${orgId ?? "all"} ${descending ? "desc" : "asc"}`;
  if (query.cursor !== undefined) {
    const [itsGeneration, created_at, org_id] = decodeCursor(query.cursor, list, "string", "number", "number");
    const isLost = itsGeneration !== generation && !(await survives(tx, orgId, itsGeneration, created_at, expired));
    if (isLost || created_at < expired) {
      const cause = isLost
        ? "The database was restored, or failed over, since this cursor was given out."
        : "Events after this cursor have passed the retention time.";
      throw new Problem(
        "cursor_expired",
        `${cause} Some may have been missed: start again with \`created_since\`.`,
        "cursor",
      );
    }
    if (compareKeys(stretch, stretch.from, { created_at, org_id }) < 0) stretch.from = { created_at, org_id };
  }

  const { texts, more } = await scan(tx, query, stretch);
  const end = !more && !descending && last >= stretch.from.created_at ? justAfter(last) : stretch.from;
  return { data: texts, next_cursor: encodeCursor(list, generation, end.created_at, end.org_id), has_more: more };
}

/** Gives the event as the feed's JSON text. */
export async function getEvent(tx: Transaction, { orgId, id }: { orgId: number; id: string }): Promise<WireEvent> {
  const event = await requireEvent(tx, orgId, id);
  return toWireEvent(event, (await readEventData(tx, event)) ?? "null");
}

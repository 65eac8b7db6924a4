import { type SqlBool, sql } from "kysely";
import { isIn, type Transaction } from "../core/transaction.js";
import { type EventHeader, type EventKey, HEADER_COLUMNS, readHeaders } from "../rows/event-rows.js";

/** Across orgs the event index has no order, so it is used only for index keys with at most this many events. */
const RARE_ACROSS_ORGS = 5000;
/** Each index key costs a query. A filter with more reads the events in order instead, which a page bounds. */
const MOST_INDEX_KEYS = 32;

/** A stretch of the feed, in the direction of reading. */
export interface Stretch {
  orgId: number | undefined;
  descending: boolean;
  /** Exclusive. */
  from: EventKey;
  /** The last time in it. */
  through: number;
}

/** Negative if `a` is read before `b`. */
export function compareKeys(stretch: Stretch, a: EventKey, b: EventKey): number {
  return (a.created_at - b.created_at || a.org_id - b.org_id) * (stretch.descending ? -1 : 1);
}

function within({ orgId, descending, from, through }: Stretch) {
  const [beyond, upTo] = descending ? [sql`<`, sql`>=`] : [sql`>`, sql`<=`];
  const start =
    orgId === undefined
      ? sql`(created_at, org_id) ${beyond} (cast(${from.created_at} as bigint), cast(${from.org_id} as bigint))`
      : sql`org_id = ${orgId} and created_at ${beyond} ${from.created_at}`;
  return sql<SqlBool>`${start} and created_at ${upTo} ${through}`;
}

/** The first `count` of these, each once. */
function firstOf(stretch: Stretch, keys: EventKey[], count: number): EventKey[] {
  return keys
    .sort((a, b) => compareKeys(stretch, a, b))
    .filter((key, at) => at === 0 || compareKeys(stretch, keys[at - 1] as EventKey, key) !== 0)
    .slice(0, count);
}

/** The first `count` events listed under any of the index keys, or nothing if the index cannot say. */
async function listedUnder(
  tx: Transaction,
  stretch: Stretch,
  indexKeys: number[],
  count: number,
): Promise<EventKey[] | undefined> {
  const listed = tx.db.selectFrom("event_index").select(["org_id", "created_at"]);
  if (stretch.orgId === undefined) {
    const keys = await listed
      .where(isIn(tx, "index_key", indexKeys))
      .limit(RARE_ACROSS_ORGS)
      .execute();
    if (keys.length === RARE_ACROSS_ORGS) return undefined;
    const inTime = (key: EventKey) =>
      stretch.descending ? key.created_at >= stretch.through : key.created_at <= stretch.through;
    const inStretch = keys.filter((key) => compareKeys(stretch, stretch.from, key) < 0 && inTime(key));
    return firstOf(stretch, inStretch, count);
  }
  if (indexKeys.length > MOST_INDEX_KEYS) return undefined;
  const ordered = listed.orderBy("created_at", stretch.descending ? "desc" : "asc").limit(count);
  let keys: EventKey[] = [];
  for (const indexKey of indexKeys) {
    const stillWanted = within({ ...stretch, through: keys[count - 1]?.created_at ?? stretch.through });
    const found = await ordered.where(stillWanted).where("index_key", "=", indexKey).execute();
    keys = firstOf(stretch, [...keys, ...found], count);
  }
  return keys;
}

/**
 * Reads the next `count` events that could match. Each entry of `indexKeySets` is a filter, as the index keys of which a
 * matching event has one. The filter that reaches furthest is the rarest, and picks the events.
 */
export async function readCandidates(
  tx: Transaction,
  stretch: Stretch,
  indexKeySets: number[][],
  count: number,
): Promise<EventHeader[]> {
  let rarest: EventKey[] | undefined;
  for (const indexKeys of indexKeySets) {
    const keys = await listedUnder(tx, stretch, indexKeys, count);
    if (!keys) continue;
    const [last, lastOfRarest] = [keys[count - 1], rarest?.[count - 1]];
    if (!last || !lastOfRarest || compareKeys(stretch, last, lastOfRarest) > 0) rarest = keys;
    if (!last) break;
  }
  if (rarest) return (await readHeaders(tx, rarest)).sort((a, b) => compareKeys(stretch, a, b));
  const direction = stretch.descending ? "desc" : "asc";
  return tx.db
    .selectFrom("events")
    .select(HEADER_COLUMNS)
    .where(within(stretch))
    .orderBy("created_at", direction)
    .orderBy("org_id", direction)
    .limit(count)
    .execute();
}

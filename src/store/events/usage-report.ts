import { type SqlBool, sql } from "kysely";
import type { Usage } from "../../protocol/api/activity.js";
import type { Page } from "../../protocol/api/common.js";
import { formatMicros } from "../../protocol/time.js";
import { DEFAULT_PAGE_SIZE, decodeCursor, encodeCursor, type PageQuery } from "../core/paging.js";
import type { Transaction } from "../core/transaction.js";
import { DAY_MICROS } from "../rows/usage.js";

const DEFAULT_DAYS = 30;

export interface UsageQuery extends PageQuery {
  /** Undefined for all orgs. */
  orgId: number | undefined;
  /** In microseconds. Each day that they touch is listed whole. */
  since: number | undefined;
  until: number;
}

export async function listUsage(tx: Transaction, query: UsageQuery): Promise<Page<Usage>> {
  const { orgId, cursor, limit = DEFAULT_PAGE_SIZE } = query;
  const end = Math.ceil(query.until / DAY_MICROS);
  const tomorrow = Math.floor((tx.now * 1000) / DAY_MICROS) + 1;
  const start =
    query.since === undefined ? Math.min(end, tomorrow) - DEFAULT_DAYS : Math.floor(query.since / DAY_MICROS);
  const list = `usage ${orgId ?? "all"}`;
  const [afterDay, afterOrg] = cursor === undefined ? [start, 0] : decodeCursor(cursor, list, "number", "number");
  const isWanted = (day: string, org: string) => sql<SqlBool>`
    (${sql.ref(day)}, ${sql.ref(org)}) > (cast(${afterDay} as bigint), cast(${afterOrg} as bigint))
    and ${sql.ref(day)} < ${end} and uid is not null and ${orgId === undefined ? sql`true` : sql`orgs.id = ${orgId}`}`;

  const endedDays = await tx.db
    .selectFrom("usage")
    .innerJoin("orgs", "orgs.id", "usage.org_id")
    .select(["day", "org_id", "uid", "events", "deliveries"])
    .where(isWanted("day", "org_id"))
    .orderBy("day")
    .orderBy("org_id")
    .limit(limit + 1)
    .execute();
  const latestDays = await tx.db
    .selectFrom("orgs")
    .select(["usage_day as day", "id as org_id", "uid", "day_events as events", "day_deliveries as deliveries"])
    .where(isWanted("usage_day", "id"))
    .where("usage_day", ">", 0)
    .orderBy("usage_day")
    .orderBy("id")
    .limit(limit + 1)
    .execute();
  const rows = [...endedDays, ...latestDays].sort((a, b) => a.day - b.day || a.org_id - b.org_id);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    data: rows.slice(0, limit).map(({ day, uid, org_id, events, deliveries }) => ({
      day: formatMicros(day * DAY_MICROS).slice(0, 10),
      org: uid ?? "",
      org_id,
      events,
      deliveries,
    })),
    next_cursor: last ? encodeCursor(list, last.day, last.org_id) : null,
    has_more: last !== undefined,
  };
}

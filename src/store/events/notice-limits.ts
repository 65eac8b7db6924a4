import { LIMITS } from "../../protocol/limits.js";
import type { NoticeData, NoticeType } from "../../protocol/notices.js";
import { bulkInsert } from "../core/bulk.js";
import type { LockedOrg } from "../core/org-lock.js";
import type { Row } from "../core/tables.js";
import { pairIsIn, type Transaction } from "../core/transaction.js";
import { readRouter } from "./fan-out.js";

// A customer can cause notices at will, and each is an event with deliveries. So they are limited for each webhook and
// kind, and for the org as a whole. Of those over a limit the latest is held, and goes out with a count of the rest.

const MINUTE_MS = 60_000;
/** The `type` of the row that counts for a whole org. */
const ALL_KINDS = "";

const COLUMNS = ["recent", "due_at", "held", "held_count"] as const;
const saveLimits = bulkInsert(
  "notice_limits",
  ["subject", "type", "org_id", ...COLUMNS],
  `on conflict (subject, type) do update set ${COLUMNS.map((column) => `${column} = excluded.${column}`)}`,
);

export interface Notice {
  orgId: number;
  webhookId: number;
  type: NoticeType;
  data: Omit<NoticeData, "suppressed">;
  /** It is the one that was held, and so is counted already. */
  wasHeld?: true;
}

type Limit = Row<"notice_limits">;
/** What was used in each second of the last minute, by the time at which that ended. */
type Use = [at: number, amount: number];

const usesOf = (limit: Limit, now: number) =>
  (JSON.parse(limit.recent) as Use[]).filter(([at]) => at > now - MINUTE_MS);

/** The time at which there may be room again, or nothing if there is room now. */
function fullUntil(limit: Limit, most: number, now: number): number | undefined {
  const uses = usesOf(limit, now);
  return uses.reduce((sum, [, amount]) => sum + amount, 0) < most ? undefined : (uses[0]?.[0] ?? now) + MINUTE_MS;
}

function use(limit: Limit, amount: number, now: number): void {
  const at = Math.ceil(now / 1000) * 1000;
  const uses = new Map(usesOf(limit, now));
  uses.set(at, (uses.get(at) ?? 0) + amount);
  Object.assign(limit, { recent: JSON.stringify([...uses]), due_at: at + MINUTE_MS, held: null, held_count: 0 });
}

/** Gives the notices that may be published now. */
export async function limitNotices(tx: Transaction, orgs: Map<number, LockedOrg>, notices: Notice[]) {
  const keys = notices.flatMap(({ orgId, webhookId, type }) => [
    [webhookId, type] as const,
    [-orgId, ALL_KINDS] as const,
  ]);
  const stored = tx.db.selectFrom("notice_limits").selectAll();
  const rows = await stored.where(pairIsIn(tx, "notice_limits", ["subject", "type"], keys)).execute();
  const limits = new Map(rows.map((row) => [`${row.subject} ${row.type}`, row]));
  function limitOf(org_id: number, subject: number, type: string): Limit {
    const limit = limits.get(`${subject} ${type}`) ?? {
      org_id,
      subject,
      type,
      recent: "[]",
      due_at: 0,
      held: null,
      held_count: 0,
    };
    limits.set(`${subject} ${type}`, limit);
    return limit;
  }

  const allowed: (Notice & { data: NoticeData })[] = [];
  for (const notice of notices) {
    const { orgId, webhookId, type, data } = notice;
    const [own, ofOrg] = [limitOf(orgId, webhookId, type), limitOf(orgId, -orgId, ALL_KINDS)];
    const suppressed = own.held_count - (notice.wasHeld ? 1 : 0);
    const dueAt =
      fullUntil(own, LIMITS.noticesPerMinute, tx.now) ?? fullUntil(ofOrg, LIMITS.noticeDeliveriesPerMinute, tx.now);
    if (dueAt !== undefined) {
      Object.assign(own, { due_at: dueAt, held: JSON.stringify(data), held_count: suppressed + 1 });
      continue;
    }
    const router = await readRouter(tx, orgs.get(orgId) as LockedOrg);
    use(own, 1, tx.now);
    use(ofOrg, 1 + router.subscribedTo(type).routes.length, tx.now);
    allowed.push({ ...notice, data: { ...data, suppressed } });
  }
  await tx.write([saveLimits([...limits.values()])]);
  return allowed;
}

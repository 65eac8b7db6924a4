import type { Changes } from "../core/transaction.js";
import type { Query } from "./pool.js";

// Each commit that concerns a lane leaves a row in `signals`, which every server reads by polling. NOTIFY would be
// quicker, but commits that notify take turns, fsync included, and a pooler passes notifications to the wrong clients.

/** After a crash PostgreSQL gives out again the ids of its last transactions, if they had not reached the disk. */
const REUSED_AFTER_CRASH = 1000;

type Signal = Pick<Changes, "changed" | "woken">;

export function toSignal({ changed, woken, handedOff }: Changes): Signal {
  return { changed, woken: [...woken, ...handedOff] };
}

/** The SQL that tells other servers of a transaction's changes. It holds only numbers and the sender's own id. */
export function signalStatement(changes: Changes, sender = ""): string {
  const signal = toSignal(changes);
  if (signal.changed.length + signal.woken.length === 0) return "";
  return `insert into signals (sender, changes) values ('${sender}', '${JSON.stringify(signal)}');`;
}

export interface News extends Signal {
  /** Pass this as `since` the next time. */
  snapshot: string;
  orgsWithOutbox: number[];
}

/** Reads the signals of every transaction that has committed since a snapshot, in whatever order they began. */
export async function readNews(
  query: Query,
  sender: string,
  since: string | undefined,
  afterFailure: boolean,
): Promise<News> {
  const { rows } = await query<{ snapshot: string; signals: string[]; orgs: number[] }>(
    `select pg_current_snapshot()::text as snapshot,
      array(
        select changes from signals
        where xid >= greatest(pg_snapshot_xmax($1)::text::bigint - $3, 0)::text::xid8 and $1 is not null and sender <> $2
        union all
        select changes from signals where xid = any(array(select pg_snapshot_xip($1))) and sender <> $2
      ) as signals,
      array(
        with recursive waiting (org_id) as (
          select min(org_id) from outbox where rejection is null
          union all
          select (select min(org_id) from outbox where rejection is null and org_id > waiting.org_id)
          from waiting where org_id is not null
        ) select org_id from waiting where org_id is not null
      ) as orgs`,
    [since ?? null, sender, afterFailure ? REUSED_AFTER_CRASH : 0],
  );
  const { snapshot, signals, orgs } = rows[0] as (typeof rows)[number];
  const parsed = signals.map((text): Signal => JSON.parse(text));
  const all = (kind: keyof Signal) => [...new Set(parsed.flatMap((signal) => signal[kind]))];
  return { snapshot, changed: all("changed"), woken: all("woken"), orgsWithOutbox: orgs };
}

/** A server that has not read for this long has lost its lease, and starts afresh without the signals it missed. */
export async function trimSignals(query: Query): Promise<void> {
  await query(`delete from signals where ctid = any(array(
    select ctid from signals where at < now() - interval '2 minutes' limit 50000 for update skip locked))`);
}

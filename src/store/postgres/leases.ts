import { SLOTS } from "../core/slots.js";
import { CURRENT_FORMAT } from "../formats/migrate.js";
import { LOCKS } from "./connection.js";
import type { Database } from "./database.js";
import type { Query } from "./pool.js";

// A server's row in `servers` is its lease on all of its slots, by the database's clock. A lease that has expired
// is never renewed: the server joins again under a new id, so the id is also the fencing epoch.

/** Long enough to ride out a short stall of the database. */
export const SHORTEST_LEASE_MS = 12_000;

const expiryIn = (ms: number) => `clock_timestamp() + interval '${ms} milliseconds'`;

export async function takeLease(query: Query, lease: string, lastsMs: number): Promise<void> {
  await query(
    `insert into servers (id, format, expires_at) values ($1, ${CURRENT_FORMAT}, ${expiryIn(lastsMs)})
    on conflict do nothing`,
    [lease],
  );
}

export async function endLease(query: Query, lease: string): Promise<void> {
  await query("with ended as (delete from servers where id = $1) update cluster set alive_at = now()", [lease]);
}

export class ServersAtWork extends Error {
  constructor(
    readonly reason: string,
    seconds: number,
  ) {
    super(`${reason} Stop them all first. One that was killed counts for ${seconds} more seconds.`);
  }
}

/** Refuses, giving `reason`, while any lease is live. Otherwise no server can take one until the transaction ends. */
export async function shutOutServers(query: Query, reason: string): Promise<void> {
  const refuseLeases = async () => {
    const { rows } = await query<{ seconds: number | null }>(
      "select ceil(extract(epoch from max(expires_at) - clock_timestamp()))::float8 as seconds from servers",
    );
    const seconds = rows[0]?.seconds ?? 0;
    if (seconds > 0) throw new ServersAtWork(reason, seconds);
  };
  // Asked before the locks too, so that a refusal holds up no running server.
  await refuseLeases();
  await query(`select pg_advisory_xact_lock(${LOCKS.writers}); lock table servers`);
  await refuseLeases();
  // Unlike `delete`, `truncate` needs no replica identity, which `signals` lacks in format 1.
  await query("delete from servers; truncate signals");
}

/**
 * Ends the transactions that nobody will finish: those of a server that has stopped renewing its lease, and this
 * server's own on connections that it has given up. No time-out of PostgreSQL's covers a statement that has only half
 * arrived. A transaction's mark ends with it, so a session that a pooler has passed on to the application is safe.
 */
export async function endStuckTransactions(query: Query, database: Database): Promise<void> {
  const { open, last } = database.connectionNumbers();
  await query(
    `select pg_terminate_backend(pid)
    from pg_stat_activity, regexp_match(application_name, '^inturn ([0-9a-f-]{36}) ([0-9]+)$') as mark
    where mark is not null and datname = current_database() and usename = session_user and case
      when mark[1] = $1 then mark[2]::bigint <= $2 and mark[2]::bigint <> all($3)
      -- A young transaction may be the one that takes its lease.
      else xact_start < now() - interval '2 seconds' and not exists (
        select from servers where id = mark[1] and renewed_at > now() - interval '${SHORTEST_LEASE_MS} milliseconds')
    end`,
    [database.lease, last, open],
  );
}

export interface Standing {
  /** How many slots are this server's fair share. */
  share: number;
  /** Those to give up first come last. */
  slots: number[];
}

/** Renews the lease, ends those of dead servers, and takes free slots up to a fair share. Nothing if it has expired. */
export async function renewLease(
  query: Query,
  lease: string,
  lastsMs: number,
  released: number[],
  leaving: boolean,
): Promise<Standing | undefined> {
  const { rows } = await query<{ renewed: boolean; live: string[]; slots: number[] }>(
    `with renewed as (
        update servers set expires_at = ${expiryIn(lastsMs)}, renewed_at = clock_timestamp(), leaving = $3
        where id = $1 and expires_at > clock_timestamp() returning id),
      ended as (delete from servers where id in (
        select id from servers where expires_at <= now() and id <> $1 for update skip locked))
    select exists (select from renewed) as renewed,
      array(select id from servers where expires_at > now() and not leaving order by id) as live,
      to_json(array(select slot from slots where owner = $1 and slot <> all($2) order by random())) as slots`,
    [lease, released, leaving],
  );
  const { renewed, live, slots } = rows[0] as (typeof rows)[number];
  if (!renewed) return undefined;
  if (released.length > 0)
    await query("update slots set owner = null where owner = $1 and slot = any($2)", [lease, released]);
  if (leaving) return { share: 0, slots };

  // Webhook ids count up, so each server prefers every nth slot: even a few webhooks are then spread over all servers.
  const place = live.indexOf(lease);
  const isOthers = (slot: number) => Number(slot % live.length !== place);
  slots.sort((a, b) => isOthers(a) - isOthers(b));
  const share = Math.floor(SLOTS / live.length) + (place < SLOTS % live.length ? 1 : 0);
  if (slots.length >= share) return { share, slots };
  const taken = await query<{ slot: number }>(
    `update slots set owner = $1 where slot = any(array(
      select slot from slots where owner is null order by slot % $3 <> $4, random() limit $2 for update skip locked))
    returning slot`,
    [lease, share - slots.length, live.length, place],
  );
  return { share, slots: [...slots, ...taken.rows.map((row) => row.slot)] };
}

import { SLOTS } from "../core/slots.js";
import type { Query } from "./pool.js";

// A server's row in `servers` is its lease on all of its slots, by the database's clock. A lease that has expired
// is never renewed: the server joins again under a new id, so the id is also the fencing epoch.

const expiryIn = (ms: number) => `clock_timestamp() + interval '${ms} milliseconds'`;

export async function takeLease(query: Query, lease: string, lastsMs: number): Promise<void> {
  await query(`insert into servers values ($1, ${expiryIn(lastsMs)}) on conflict do nothing`, [lease]);
}

export async function endLease(query: Query, lease: string): Promise<void> {
  await query("delete from servers where id = $1", [lease]);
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
        update servers set expires_at = ${expiryIn(lastsMs)}, leaving = $3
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

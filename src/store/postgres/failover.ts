import { skipAhead } from "../core/skip-ahead.js";
import { connectionOn } from "./connection.js";
import type { Query } from "./pool.js";

// A promoted replica, a restored point in time and a restored dump may all lack commits whose sequence numbers
// receivers have seen. Each has another identity than the one stored in `cluster`, and until that is put right every
// write fails in `check_database`.

export const STORE_IDENTITY = "update cluster set identity = cluster_identity(), alive_at = now()";

/** If the identity has changed, ends all leases and moves the counters ahead. It then gives words for the log. */
export async function adoptCluster(query: Query, now: number): Promise<string | undefined> {
  // A lease is renewed more than once a second, so whatever was lost came after the last renewal that survived.
  const { rows } = await query<{ seconds: number }>(`
    select extract(epoch from now() - greatest(alive_at, (select max(renewed_at) from servers)))::float8 as seconds
    from cluster where identity <> cluster_identity() for update`);
  if (!rows[0]) return undefined;
  // Stored sequences must not stay ahead of a commit that a crash undoes.
  await query(`set local synchronous_commit = on; delete from servers; delete from signals; ${STORE_IDENTITY}`);
  const skipped = await skipAhead(connectionOn(query), now, rows[0].seconds);
  return `The database has failed over or been restored, and may have lost its last commits. Each webhook's sequence skips ${skipped}, so that no number is used twice.`;
}

import { sql } from "kysely";
import { skipAhead } from "../core/skip-ahead.js";
import type { Connection } from "../core/transaction.js";
import { STORE_IDENTITY } from "../postgres/failover.js";
import { MARK_AS_RESTORED } from "../sqlite/backup-mark.js";

/** Makes a restored database fit for servers, and ends all feed cursors. Gives the sequences skipped. */
export async function finishRestore(connection: Connection, now: number): Promise<number> {
  const { db, shared } = connection;
  const skipped = await skipAhead(connection, now);
  await db.updateTable("meta").set({ earlier_generations: "[]" }).execute();
  await sql.raw(shared ? STORE_IDENTITY : MARK_AS_RESTORED).execute(db);
  return skipped;
}

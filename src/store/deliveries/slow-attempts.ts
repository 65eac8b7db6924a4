import type { Transaction } from "../core/transaction.js";

// Each server that shares a database lists the deliveries that it has had in flight for a while, for the others to show.

export interface SlowAttempts {
  server: string;
  deliveryIds: number[];
  /** How long the list holds, in case its server dies. */
  lifeMs: number;
}

export async function saveSlowAttempts(tx: Transaction, { server, deliveryIds, lifeMs }: SlowAttempts): Promise<void> {
  const list = { delivery_ids: JSON.stringify(deliveryIds), expires_at: tx.now + lifeMs };
  await tx.db
    .insertInto("slow_attempts")
    .values({ server, ...list })
    .onConflict((conflict) => conflict.column("server").doUpdateSet(list))
    .execute();
}

/** The deliveries that servers other than this one have listed. */
export async function readSlowAttempts(tx: Transaction, ownServer: string): Promise<number[]> {
  const lists = await tx.db
    .selectFrom("slow_attempts")
    .select("delivery_ids")
    .where("server", "<>", ownServer)
    .where("expires_at", ">", tx.now)
    .execute();
  return lists.flatMap((list) => JSON.parse(list.delivery_ids) as number[]);
}

import { sql } from "kysely";
import { bulkDelete } from "../core/bulk.js";
import { countFitting } from "../core/paging.js";
import { type Row, STATUS } from "../core/tables.js";
import { pairIsIn, type Transaction } from "../core/transaction.js";
import { type DeliveryKey, findRuns, type Run, unpackRun } from "./runs.js";

/** A delivery is stored in one place: as a row of its own or, if it has `run`, in that. */
export type StoredDelivery = Row<"deliveries"> & { run?: Run };

/** Selects the size of an attempt log without reading it. */
export const LOG_BYTES = sql<number>`coalesce(octet_length(log), 0)`.as("log_bytes");

export const deleteDeliveries = bulkDelete("deliveries", ["webhook_id", "id"]);

export const keyOfDelivery = ({ webhook_id, id }: Pick<StoredDelivery, "webhook_id" | "id">): DeliveryKey => [
  webhook_id,
  id,
];

export function isWaiting(delivery: Pick<StoredDelivery, "status">): boolean {
  return delivery.status <= STATUS.retrying;
}

export function deliveryKeyIsIn(tx: Transaction, keys: readonly DeliveryKey[]) {
  return pairIsIn(tx, "deliveries", ["webhook_id", "id"], keys);
}

/** Reads deliveries wherever they are stored, in the order of `keys`. Those that no longer exist are left out. */
export async function readDeliveries(tx: Transaction, keys: readonly DeliveryKey[]): Promise<StoredDelivery[]> {
  if (keys.length === 0) return [];
  const rows = await tx.db.selectFrom("deliveries").selectAll().where(deliveryKeyIsIn(tx, keys)).execute();
  const byId = new Map<number, StoredDelivery>(rows.map((row) => [row.id, row]));
  const missing = keys.filter(([, id]) => !byId.has(id));
  for (const run of await findRuns(tx, missing)) {
    for (const delivery of unpackRun(run)) byId.set(delivery.id, Object.assign(delivery, { run }));
  }
  return keys.flatMap(([, id]) => byId.get(id) ?? []);
}

/** As `readDeliveries`, for the leading keys whose attempt logs fit in so many bytes. `count` says how many those are. */
export async function readLeadingDeliveries(tx: Transaction, keys: readonly DeliveryKey[], maxBytes: number) {
  const sizes = await tx.db
    .selectFrom("deliveries")
    .select(["id", LOG_BYTES])
    .where(deliveryKeyIsIn(tx, keys))
    .execute();
  const bytesOf = new Map(sizes.map(({ id, log_bytes }) => [id, log_bytes]));
  const count = countFitting(keys, maxBytes, ([, id]) => bytesOf.get(id) ?? 0);
  return { count, deliveries: await readDeliveries(tx, keys.slice(0, count)) };
}

/** Withdraws the extra attempts that were asked for of these deliveries. */
export async function cancelRedeliveries(tx: Transaction, keys: readonly DeliveryKey[]): Promise<void> {
  if (keys.length === 0) return;
  await tx.db
    .deleteFrom("redeliveries")
    .where(pairIsIn(tx, "redeliveries", ["webhook_id", "delivery_id"], keys))
    .execute();
}

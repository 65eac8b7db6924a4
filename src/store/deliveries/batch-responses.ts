import { LIMITS } from "../../protocol/limits.js";
import type { Transaction } from "../core/transaction.js";
import { responsesElsewhere, withoutResponses, withResponsesFrom } from "../rows/attempt-log.js";
import { readLeadingDeliveries, type StoredDelivery } from "../rows/delivery-rows.js";
import { QueueChanges } from "../rows/queue-changes.js";
import type { DeliveryKey } from "../rows/runs.js";

// The response to a batch is stored once, in the log of the batch's first delivery. The others' logs point there.

/** Reads, a bounded page at a time, the deliveries that hold responses for these. */
async function* readHolders(tx: Transaction, deliveries: readonly StoredDelivery[]) {
  const byId = new Map<number, DeliveryKey>();
  for (const { webhook_id, log } of deliveries) {
    for (const { deliveryId } of responsesElsewhere(log)) byId.set(deliveryId, [webhook_id, deliveryId]);
  }
  const keys = [...byId.values()];
  while (keys.length > 0) {
    const page = await readLeadingDeliveries(tx, keys, LIMITS.pageBytes);
    keys.splice(0, page.count);
    yield page.deliveries;
  }
}

/** Gives a copy, for showing, whose log has the responses to the batches that it was in. */
export async function withBatchResponses(tx: Transaction, delivery: StoredDelivery): Promise<StoredDelivery> {
  let { log } = delivery;
  for await (const holders of readHolders(tx, [delivery])) {
    for (const holder of holders) log = withResponsesFrom(log, holder);
  }
  return { ...delivery, log };
}

/** Blanks the responses to the batches that these deliveries were in, since one may echo any of its events. */
export async function eraseBatchResponses(tx: Transaction, erased: readonly StoredDelivery[]): Promise<void> {
  const places = erased.flatMap(({ log }) => responsesElsewhere(log));
  const doomed = new Set(places.map(({ deliveryId, number }) => `${deliveryId} ${number}`));
  for await (const holders of readHolders(tx, erased)) {
    const queueChanges = new QueueChanges(tx);
    for (const holder of holders) {
      const log = withoutResponses(holder.log, (number) => doomed.has(`${holder.id} ${number}`));
      if (log !== holder.log) queueChanges.update(undefined, Object.assign(holder, { log }));
    }
    await queueChanges.save();
  }
}

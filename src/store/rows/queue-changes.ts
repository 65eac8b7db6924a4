import { type BulkRead, bulkUpdate } from "../core/bulk.js";
import { type Row, STATUS, type StatusCode } from "../core/tables.js";
import { pairIsIn, type Transaction } from "../core/transaction.js";
import { releaseHeads } from "./placement.js";

const STATE_COLUMNS = [
  "position",
  "status",
  "queue_key",
  "next_attempt_at",
  "attempts",
  "tries",
  "success_epoch",
  "finished_at",
  "log",
] as const;

export type DeliveryState = Pick<Row<"deliveries">, "webhook_id" | "id" | (typeof STATE_COLUMNS)[number]>;
export type Queue = Row<"queues">;

const saveDeliveries = bulkUpdate("deliveries", ["webhook_id", "id"], [...STATE_COLUMNS]);

const QUEUE_COLUMNS = [
  "status",
  "status_reason",
  "status_since",
  "failures",
  "failing_since",
  "probe_at",
  "version",
  "url_version",
  "tail",
  "backlog",
  "success_epoch",
  "last_success_at",
  "highest_success_id",
  "last_failed_id",
  "segments",
] as const;

const saveQueues = bulkUpdate("queues", ["webhook_id"], [...QUEUE_COLUMNS]);
const selectQueues: BulkRead<Queue> = ({ isAmongIds }) =>
  `select webhook_id, org_id, next_sequence, ${QUEUE_COLUMNS} from queues where webhook_id ${isAmongIds}`;

export function isWaiting(delivery: Pick<DeliveryState, "status">): boolean {
  return delivery.status <= STATUS.retrying;
}

export async function readQueues(tx: Transaction, webhookIds: Iterable<number>): Promise<Map<number, Queue>> {
  const queues = await tx.read(selectQueues, new Set(webhookIds));
  return new Map(queues.map((queue) => [queue.webhook_id, queue]));
}

export function deliveryKeyIsIn(tx: Transaction, keys: readonly [webhookId: number, id: number][]) {
  return pairIsIn(tx, "deliveries", ["webhook_id", "id"], keys);
}

export async function readDeliveries(
  tx: Transaction,
  keys: readonly [webhookId: number, id: number][],
): Promise<Row<"deliveries">[]> {
  return keys.length === 0 ? [] : tx.db.selectFrom("deliveries").selectAll().where(deliveryKeyIsIn(tx, keys)).execute();
}

/**
 * Gathers changes to deliveries and their queues, under their org's lock. Every way into or out of a queue passes
 * through here, which keeps the count of the backlog, and the marks on objects' heads, right.
 */
export class QueueChanges {
  readonly #deliveries = new Set<DeliveryState>();
  readonly #queues = new Set<Queue>();
  readonly #objects: Pick<DeliveryState, "webhook_id" | "queue_key">[] = [];

  constructor(private readonly tx: Transaction) {}

  update(queue: Queue, delivery?: DeliveryState): void {
    this.#queues.add(queue);
    if (delivery) this.#deliveries.add(delivery);
  }

  /** Tells the webhook's lane that what it holds in memory is stale. */
  invalidate(queue: Queue): void {
    queue.version++;
    if (!this.tx.changes.changed.includes(queue.webhook_id)) this.tx.changes.changed.push(queue.webhook_id);
    this.update(queue);
  }

  finish(queue: Queue, delivery: DeliveryState, status: StatusCode, at = this.tx.now): void {
    if (isWaiting(delivery)) this.#leave(queue, delivery);
    delivery.status = status;
    delivery.queue_key = null;
    delivery.next_attempt_at = null;
    delivery.success_epoch = status === STATUS.exhausted ? queue.success_epoch : null;
    delivery.finished_at = at;
    this.update(queue, delivery);
  }

  /** For a waiting delivery whose row is being deleted. */
  drop(queue: Queue, delivery: Pick<DeliveryState, "queue_key">): void {
    this.#leave(queue, delivery);
    this.invalidate(queue);
  }

  #leave(queue: Queue, { queue_key }: Pick<DeliveryState, "queue_key">): void {
    queue.backlog--;
    if (queue_key !== null) this.#objects.push({ webhook_id: queue.webhook_id, queue_key });
  }

  /** Puts a finished delivery back in the queue, with a full retry schedule. */
  requeue(
    queue: Queue,
    delivery: DeliveryState,
    place: Pick<DeliveryState, "position" | "queue_key" | "next_attempt_at">,
  ): void {
    queue.backlog++;
    Object.assign(delivery, place, { status: STATUS.pending, tries: 0, success_epoch: null, finished_at: null });
    this.#objects.push(delivery);
    this.update(queue, delivery);
  }

  async save(): Promise<void> {
    await this.tx.write([saveDeliveries([...this.#deliveries]), saveQueues([...this.#queues])]);
    await releaseHeads(this.tx, this.#objects);
  }
}

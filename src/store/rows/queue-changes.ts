import { type BulkRead, bulkInsert, bulkUpdate } from "../core/bulk.js";
import { type Row, STATUS, type StatusCode } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { deleteDeliveries, isWaiting, type StoredDelivery } from "./delivery-rows.js";
import { releaseHeads } from "./placement.js";
import { deleteRuns, fitsInRun, insertRuns, packEntries, packRuns, type Run, unpackRun } from "./runs.js";

const STATE_COLUMNS = [
  "org_id",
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

export type Queue = Row<"queues">;

const saveDeliveries = bulkUpdate("deliveries", ["webhook_id", "id"], [...STATE_COLUMNS]);
const restoreDeliveries = bulkInsert("deliveries", ["webhook_id", "id", "sequence", "event_at", ...STATE_COLUMNS]);
const saveRuns = bulkUpdate("delivery_runs", ["webhook_id", "last_id"], ["entries"]);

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
  "accepts_through",
  "exhausted",
  "busy_since",
  "busy_ms",
  "busy_count",
] as const;

const saveQueues = bulkUpdate("queues", ["webhook_id"], [...QUEUE_COLUMNS]);
const selectQueues: BulkRead<Queue> = ({ rowsOf }) =>
  `select webhook_id, org_id, next_sequence, first_backfilled_id, last_backfilled_id, ${QUEUE_COLUMNS}
    from ${rowsOf("queues")}`;

export async function readQueues(tx: Transaction, webhookIds: Iterable<number>): Promise<Map<number, Queue>> {
  const queues = await tx.read(selectQueues, new Set(webhookIds));
  return new Map(queues.map((queue) => [queue.webhook_id, queue]));
}

/**
 * Gathers changes to deliveries and their queues, under their org's lock. Every way into or out of a queue passes
 * through here, which keeps the count of the backlog, and the marks on objects' heads, right.
 */
export class QueueChanges {
  readonly #deliveries = new Set<StoredDelivery>();
  readonly #queues = new Set<Queue>();
  /** For each queue: the successes that will form new runs, and the id above which its older runs end. */
  readonly #routine = new Map<Queue, { above: number; deliveries: StoredDelivery[] }>();
  readonly #objects: Pick<StoredDelivery, "webhook_id" | "queue_key">[] = [];

  constructor(private readonly tx: Transaction) {}

  /** A delivery that is stored in a run gets a row of its own again. A deleted webhook's has no queue. */
  update(queue: Queue | undefined, delivery?: StoredDelivery): void {
    if (queue) this.#queues.add(queue);
    if (delivery) this.#deliveries.add(Object.assign(delivery, { org_id: queue?.org_id ?? delivery.org_id }));
  }

  /** Tells the webhook's lane that what it holds in memory is stale. */
  invalidate(queue: Queue): void {
    queue.version++;
    if (!this.tx.changes.changed.includes(queue.webhook_id)) this.tx.changes.changed.push(queue.webhook_id);
    this.update(queue);
  }

  finish(queue: Queue, delivery: StoredDelivery, status: StatusCode, at = this.tx.now): void {
    this.#markFinished(queue, delivery, status, at);
    this.update(queue, delivery);
  }

  /** For a first attempt that has succeeded. The delivery joins a run, unless a later one has done so before it. */
  finishRoutinely(queue: Queue, delivery: StoredDelivery, at: number): void {
    let routine = this.#routine.get(queue);
    if (!routine) {
      routine = { above: queue.highest_success_id, deliveries: [] };
      this.#routine.set(queue, routine);
      this.update(queue);
    }
    this.#markFinished(queue, delivery, STATUS.succeeded, at);
    if (delivery.id > routine.above && fitsInRun(delivery)) routine.deliveries.push(delivery);
    else this.update(queue, delivery);
  }

  #markFinished(queue: Queue, delivery: StoredDelivery, status: StatusCode, at: number): void {
    this.#leave(queue, delivery);
    if (status === STATUS.exhausted) queue.exhausted++;
    if (status === STATUS.succeeded) queue.highest_success_id = Math.max(queue.highest_success_id, delivery.id);
    delivery.status = status;
    delivery.queue_key = null;
    delivery.next_attempt_at = null;
    delivery.success_epoch = status === STATUS.exhausted ? queue.success_epoch : null;
    delivery.finished_at = at;
  }

  /** For a delivery whose row is being deleted. */
  drop(queue: Queue, delivery: Pick<StoredDelivery, "status" | "queue_key">): void {
    this.#leave(queue, delivery);
    if (isWaiting(delivery)) this.invalidate(queue);
    else if (delivery.status === STATUS.exhausted) this.update(queue);
  }

  /** Takes a delivery out of the counts that its present status is in. */
  #leave(queue: Queue, { status, queue_key }: Pick<StoredDelivery, "status" | "queue_key">): void {
    if (status === STATUS.exhausted) queue.exhausted--;
    if (!isWaiting({ status })) return;
    queue.backlog--;
    if (queue_key !== null) this.#objects.push({ webhook_id: queue.webhook_id, queue_key });
  }

  /** Puts a finished delivery back in the queue, with a full retry schedule. */
  requeue(
    queue: Queue,
    delivery: StoredDelivery,
    place: Pick<StoredDelivery, "position" | "queue_key" | "next_attempt_at">,
  ): void {
    this.#leave(queue, delivery);
    queue.backlog++;
    Object.assign(delivery, place, { status: STATUS.pending, tries: 0, success_epoch: null, finished_at: null });
    this.#objects.push(delivery);
    this.update(queue, delivery);
  }

  async save(): Promise<void> {
    const changed = [...this.#deliveries];
    const routine = [...this.#routine.values()].map(({ deliveries }) => deliveries.sort((a, b) => a.id - b.id));
    await this.tx.write([
      saveDeliveries(changed.filter((delivery) => !delivery.run)),
      ...takeOutOfRuns(changed.filter((delivery) => delivery.run)),
      deleteDeliveries(routine.flat()),
      insertRuns(routine.flatMap(packRuns)),
      saveQueues([...this.#queues]),
    ]);
    await releaseHeads(this.tx, this.#objects);
  }
}

function takeOutOfRuns(deliveries: StoredDelivery[]) {
  const ids = new Set(deliveries.map(({ id }) => id));
  const runs = [...new Set(deliveries.map(({ run }) => run as Run))].map((run) => ({
    ...run,
    entries: packEntries(unpackRun(run).filter(({ id }) => !ids.has(id))),
  }));
  return [
    restoreDeliveries(deliveries),
    saveRuns(runs.filter((run) => run.entries !== "")),
    deleteRuns(runs.filter((run) => run.entries === "")),
  ];
}

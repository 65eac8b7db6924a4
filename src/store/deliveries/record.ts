import type { Ordering } from "../../protocol/api/webhook-settings.js";
import type { NoticeType } from "../../protocol/notices.js";
import { isReservedType } from "../../protocol/patterns.js";
import { formatMillis } from "../../protocol/time.js";
import { type AttemptResult, isSuccess, mayFollowNotice, nextStep } from "../../rules/retry-policy.js";
import { parseSchedule } from "../../rules/retry-schedule.js";
import { bulkDelete } from "../core/bulk.js";
import { lockOrgs } from "../core/org-lock.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { type Notice, publishNotices } from "../events/notices.js";
import { hasAttempt, type LoggedAttempt, withAttempt } from "../rows/attempt-log.js";
import { isEventOfDelivery } from "../rows/event-rows.js";
import { holdIfOvertaken } from "../rows/placement.js";
import {
  type DeliveryState,
  deliveryKeyIsIn,
  isWaiting,
  type Queue,
  QueueChanges,
  readQueues,
} from "../rows/queue-changes.js";
import { describeForNotice, readWebhooks } from "../rows/webhook-rows.js";

export interface Outcome extends LoggedAttempt, AttemptResult {
  orgId: number;
  webhookId: number;
  deliveryId: number;
  /** The delivery's position and queue, and the webhook's version, as the lane knew them when it sent. */
  position: number;
  queueKey: string | null;
  version: number;
  ordering: Ordering;
  redeliveryId: number | undefined;
}

export interface Recording {
  lease: string;
  outcomes: Outcome[];
  /** An earlier try to record these failed, and may have committed all the same. */
  again: boolean;
}

type Stored = DeliveryState & { sequence: number; event_id: string; type: string; erased: number };

const deleteRedeliveries = bulkDelete("redeliveries", ["id"]);

/** Nearly every outcome: a first attempt that succeeded, with nothing else going on. Its row need not be read. */
function isRoutine(outcome: Outcome, queue: Queue): boolean {
  const untouched = outcome.version === queue.version && outcome.number === 1 && outcome.redeliveryId === undefined;
  return untouched && queue.failures === 0 && isSuccess(outcome.statusCode);
}

function routineState(outcome: Outcome): DeliveryState {
  return {
    webhook_id: outcome.webhookId,
    id: outcome.deliveryId,
    position: outcome.position,
    status: STATUS.pending,
    queue_key: outcome.queueKey,
    next_attempt_at: null,
    attempts: 1,
    tries: 0,
    success_epoch: null,
    finished_at: null,
    log: withAttempt(null, outcome),
  };
}

async function readStored(tx: Transaction, outcomes: Outcome[]): Promise<Map<number, Stored>> {
  if (outcomes.length === 0) return new Map();
  const rows = await tx.db
    .selectFrom("deliveries")
    .innerJoin("events", (join) => join.on(isEventOfDelivery()))
    .selectAll("deliveries")
    .select(["events.id as event_id", "type", "erased"])
    .where(
      deliveryKeyIsIn(
        tx,
        outcomes.map((outcome) => [outcome.webhookId, outcome.deliveryId]),
      ),
    )
    .execute();
  return new Map(rows.map((row) => [row.id, row]));
}

function noteSuccess(queue: Queue, outcome: Outcome): void {
  queue.success_epoch++;
  queue.last_success_at = outcome.endedAt;
  queue.last_failed_id = null;
}

function finishAsSuccess(queueChanges: QueueChanges, queue: Queue, delivery: DeliveryState, outcome: Outcome): void {
  queue.highest_success_id = Math.max(queue.highest_success_id, delivery.id);
  queueChanges.finish(queue, delivery, STATUS.succeeded, outcome.endedAt);
}

/** Logs an attempt and applies the retry policy to it. Gives the notices that are due. */
function apply(
  queueChanges: QueueChanges,
  queue: Queue,
  delivery: Stored,
  outcome: Outcome,
  schedule: readonly number[],
): NoticeType[] {
  delivery.log = withAttempt(delivery.log, delivery.erased ? { ...outcome, responseBody: "" } : outcome);
  delivery.attempts = Math.max(delivery.attempts, outcome.number);
  queueChanges.update(queue, delivery);

  const succeeded = isSuccess(outcome.statusCode);
  // A failure at the old URL says nothing of the new one.
  if (!succeeded && outcome.version < queue.url_version) return [];
  const isRedelivery = outcome.redeliveryId !== undefined;
  const inPlace = delivery.position === outcome.position;
  const counts = inPlace && isWaiting(delivery) && !isRedelivery;
  const step = nextStep(
    { health: queue, ordering: outcome.ordering, schedule, tries: delivery.tries, counts },
    outcome,
  );
  Object.assign(queue, step.health);

  if (succeeded) noteSuccess(queue, outcome);
  else queue.last_failed_id = delivery.id;

  if (step.delivery.status === "retrying") {
    Object.assign(delivery, {
      status: STATUS.retrying,
      tries: step.delivery.tries,
      next_attempt_at: step.delivery.nextAttemptAt,
    });
  } else if (step.delivery.status === "exhausted") {
    queueChanges.finish(queue, delivery, STATUS.exhausted, outcome.endedAt);
  } else if (succeeded && inPlace && (counts || isRedelivery)) {
    finishAsSuccess(queueChanges, queue, delivery, outcome);
  }
  return isReservedType(delivery.type) ? step.notices.filter(mayFollowNotice) : step.notices;
}

/** Records attempts, in the order given, unless the server that made them has lost its lease. */
export async function recordIfLeased(tx: Transaction, { lease, outcomes, again }: Recording): Promise<void> {
  // They run in this order, and share a round trip.
  const [orgs, , queues] = await Promise.all([
    lockOrgs(
      tx,
      outcomes.map((outcome) => outcome.orgId),
    ),
    tx.holdLease(lease),
    readQueues(
      tx,
      outcomes.map((outcome) => outcome.webhookId),
    ),
  ]);

  const eventful = new Set<number>();
  for (const outcome of outcomes) {
    const queue = queues.get(outcome.webhookId);
    if (queue && (again || !isRoutine(outcome, queue))) eventful.add(outcome.webhookId);
  }
  const stored = await readStored(
    tx,
    outcomes.filter((outcome) => eventful.has(outcome.webhookId)),
  );
  const webhooks = await readWebhooks(tx, [...eventful]);

  const queueChanges = new QueueChanges(tx);
  const notices: Notice[] = [];
  for (const outcome of outcomes) {
    const { orgId, webhookId } = outcome;
    const queue = queues.get(webhookId);
    if (!queue) continue;
    const webhook = webhooks.get(webhookId);
    if (!webhook) {
      noteSuccess(queue, outcome);
      finishAsSuccess(queueChanges, queue, routineState(outcome), outcome);
      continue;
    }
    const delivery = stored.get(outcome.deliveryId);
    if (!delivery || (again && hasAttempt(delivery.log, outcome))) continue;
    const schedule = parseSchedule(webhook.settings.retry_schedule ?? []) ?? tx.config.retrySchedule;
    for (const type of apply(queueChanges, queue, delivery, outcome, schedule)) {
      const data = {
        webhook: describeForNotice(webhook, queue),
        delivery: { id: delivery.id, event_id: delivery.event_id, type: delivery.type, sequence: delivery.sequence },
        last_answer: { at: formatMillis(outcome.at), status_code: outcome.statusCode, error: outcome.error },
      };
      notices.push({ orgId, webhookId, type, data });
    }
  }
  await queueChanges.save();
  for (const { webhookId, deliveryId, version } of outcomes) {
    const delivery = stored.get(deliveryId);
    // A resume may have come while this attempt was in flight.
    if (delivery && delivery.queue_key !== null && version !== queues.get(webhookId)?.version)
      await holdIfOvertaken(tx, delivery);
  }
  await tx.write([deleteRedeliveries(outcomes.flatMap(({ redeliveryId: id }) => (id === undefined ? [] : [{ id }])))]);
  await publishNotices(tx, orgs, notices);
}

import type { Ordering } from "../../protocol/api/webhook-settings.js";
import type { NoticeType } from "../../protocol/notices.js";
import { isReservedType } from "../../protocol/patterns.js";
import { formatMillis } from "../../protocol/time.js";
import type { AttemptResult } from "../../rules/attempt-result.js";
import { paceAfter } from "../../rules/pace.js";
import { type JudgedAttempt, mayFollowNotice, nextStep } from "../../rules/retry-policy.js";
import { parseSchedule } from "../../rules/retry-schedule.js";
import { bulkDelete } from "../core/bulk.js";
import { lockOrgsEvenIfBehind } from "../core/org-lock.js";
import { STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import type { Notice } from "../events/notice-limits.js";
import { publishNotices } from "../events/notices.js";
import { hasAttempt, type LoggedAttempt, withAttempt } from "../rows/attempt-log.js";
import {
  cancelRedeliveries,
  deliveryKeyIsIn,
  isWaiting,
  keyOfDelivery,
  type StoredDelivery,
} from "../rows/delivery-rows.js";
import { isEventOfDelivery } from "../rows/event-rows.js";
import { holdIfOvertaken } from "../rows/placement.js";
import { type Queue, QueueChanges, readQueues } from "../rows/queue-changes.js";
import { describeForNotice, readWebhooks } from "../rows/webhook-rows.js";

/** A delivery as its lane knew it when it sent it. */
export interface SentDelivery {
  id: number;
  position: number;
  sequence: number;
  eventAt: number;
  queueKey: string | null;
  /** Of this attempt, among the delivery's own. */
  number: number;
}

export interface FinishedAttempt extends JudgedAttempt {
  orgId: number;
  webhookId: number;
  /** The webhook's version when the attempt began. */
  version: number;
  ordering: Ordering;
  /** In the order in which they were sent. */
  deliveries: SentDelivery[];
  redeliveryId: number | undefined;
  at: number;
  result: AttemptResult;
}

/** Attempts of one webhook. */
export interface Recording {
  orgId: number;
  lease: string;
  attempts: FinishedAttempt[];
  /** An earlier try to record these failed, and may have committed all the same. */
  again: boolean;
}

type Stored = StoredDelivery & { event_id: string; type: string; erased: number };

const deleteRedeliveries = bulkDelete("redeliveries", ["id"]);

/** Nearly every attempt: the first of its deliveries, a success, and nothing else going on. No row need be read. */
function isRoutine(attempt: FinishedAttempt, queue: Queue): boolean {
  const untouched = attempt.version === queue.version && attempt.redeliveryId === undefined && queue.failures === 0;
  return untouched && attempt.result.kind === "delivered" && attempt.deliveries.every(({ number }) => number === 1);
}

/** Only the first delivery of a batch stores the response, and the others point to it. */
function logEntry({ at, result, deliveries }: FinishedAttempt, sent: SentDelivery, first = sent): LoggedAttempt {
  const { statusCode, durationMs, responseBody, error } = result;
  const responseAt = sent === first || responseBody === "" ? undefined : { deliveryId: first.id, number: first.number };
  return {
    number: sent.number,
    at,
    statusCode,
    durationMs,
    responseBody,
    error,
    batchSize: deliveries.length,
    responseAt,
  };
}

function finishRoutinely(queueChanges: QueueChanges, queue: Queue, attempt: FinishedAttempt): void {
  noteSuccess(queue, attempt);
  let log = "";
  for (const [at, sent] of attempt.deliveries.entries()) {
    // From the second delivery on, the log is the same.
    if (at < 2) log = withAttempt(null, logEntry(attempt, sent, attempt.deliveries[0]));
    queueChanges.finishRoutinely(queue, routineState(attempt, sent, log), attempt.endedAt);
  }
}

function routineState(attempt: FinishedAttempt, sent: SentDelivery, log: string): StoredDelivery {
  return {
    webhook_id: attempt.webhookId,
    org_id: null,
    id: sent.id,
    position: sent.position,
    sequence: sent.sequence,
    event_at: sent.eventAt,
    status: STATUS.pending,
    queue_key: sent.queueKey,
    next_attempt_at: null,
    attempts: 1,
    tries: 0,
    success_epoch: null,
    finished_at: null,
    log,
  };
}

async function readStored(tx: Transaction, attempts: FinishedAttempt[]): Promise<Map<number, Stored>> {
  if (attempts.length === 0) return new Map();
  const rows = await tx.db
    .selectFrom("deliveries")
    .innerJoin("events", (join) => join.on(isEventOfDelivery()))
    .selectAll("deliveries")
    .select(["events.id as event_id", "type", "erased"])
    .where(
      deliveryKeyIsIn(
        tx,
        attempts.flatMap(({ webhookId, deliveries }) => deliveries.map(({ id }): [number, number] => [webhookId, id])),
      ),
    )
    .execute();
  return new Map(rows.map((row) => [row.id, row]));
}

function noteSuccess(queue: Queue, attempt: FinishedAttempt): void {
  queue.success_epoch++;
  queue.last_success_at = attempt.endedAt;
  queue.last_failed_id = null;
  const { deliveries, at: startedAt, endedAt } = attempt;
  const sendableAt = Math.max(queue.status_since, Math.floor((deliveries[0]?.eventAt ?? 0) / 1000));
  const isMoreWaiting = queue.backlog > deliveries.length;
  Object.assign(queue, paceAfter(queue, { count: deliveries.length, startedAt, endedAt, sendableAt, isMoreWaiting }));
}

/** A delivery of an attempt: as it was sent, and as it is stored now. */
interface Item {
  sent: SentDelivery;
  delivery: Stored;
}

/** Whether the delivery still waits where it did when it was sent: a skip or a replay may have come meanwhile. */
const isStillAwaited = ({ sent, delivery }: Item) => delivery.position === sent.position && isWaiting(delivery);

/** Logs an attempt and applies the retry policy to it, once, for its first delivery. Gives the notices that are due. */
function apply(
  queueChanges: QueueChanges,
  queue: Queue,
  items: [Item, ...Item[]],
  attempt: FinishedAttempt,
  schedule: readonly number[],
): NoticeType[] {
  // A response may echo any of the attempt's events, so it is not kept if one of them was erased meanwhile.
  const isErased = items.some(({ delivery }) => delivery.erased);
  const logged = isErased ? { ...attempt, result: { ...attempt.result, responseBody: "" } } : attempt;
  for (const { sent, delivery } of items) {
    delivery.log = withAttempt(delivery.log, logEntry(logged, sent, items[0].sent));
    delivery.attempts = Math.max(delivery.attempts, sent.number);
    queueChanges.update(queue, delivery);
  }

  const succeeded = attempt.result.kind === "delivered";
  // A failure at the old URL says nothing of the new one.
  if (!succeeded && attempt.version < queue.url_version) return [];
  const isRedelivery = attempt.redeliveryId !== undefined;
  const { delivery } = items[0];
  const counts = isStillAwaited(items[0]) && !isRedelivery;
  const step = nextStep(
    {
      health: queue,
      ordering: attempt.ordering,
      schedule,
      tries: delivery.tries,
      batchSize: attempt.deliveries.length,
      counts,
    },
    attempt,
  );
  Object.assign(queue, step.health);

  if (succeeded) noteSuccess(queue, attempt);
  else Object.assign(queue, { last_failed_id: delivery.id, busy_since: null });

  if (step.delivery.status === "retrying") {
    Object.assign(delivery, {
      status: STATUS.retrying,
      tries: step.delivery.tries,
      next_attempt_at: step.delivery.nextAttemptAt,
    });
  } else if (step.delivery.status === "exhausted") {
    queueChanges.finish(queue, delivery, STATUS.exhausted, attempt.endedAt);
  }
  for (const item of succeeded ? items : []) {
    if (isRedelivery ? item.delivery.position === item.sent.position : isStillAwaited(item))
      queueChanges.finish(queue, item.delivery, STATUS.succeeded, attempt.endedAt);
  }
  return isReservedType(delivery.type) ? step.notices.filter(mayFollowNotice) : step.notices;
}

/** Records attempts, in the order given, unless the server that made them has lost its lease. */
export async function recordIfLeased(tx: Transaction, recordings: Recording[]): Promise<undefined[]> {
  const attempts = recordings.flatMap((recording) => recording.attempts);
  const repeated = new Set(recordings.flatMap((recording) => (recording.again ? recording.attempts : [])));
  // They run in this order, and share a round trip.
  const [orgs, queues] = await Promise.all([
    lockOrgsEvenIfBehind(
      tx,
      recordings.map((recording) => recording.orgId),
    ),
    readQueues(
      tx,
      attempts.map((attempt) => attempt.webhookId),
    ),
    ...[...new Set(recordings.map((recording) => recording.lease))].map((lease) => tx.holdLease(lease)),
  ]);

  const eventful = new Set<number>();
  for (const attempt of attempts) {
    const queue = queues.get(attempt.webhookId);
    if (queue && (repeated.has(attempt) || !isRoutine(attempt, queue))) eventful.add(attempt.webhookId);
  }
  const stored = await readStored(
    tx,
    attempts.filter((attempt) => eventful.has(attempt.webhookId)),
  );
  const retrying = [...stored.values()].filter(({ status }) => status === STATUS.retrying);
  const webhooks = await readWebhooks(tx, [...eventful]);

  const queueChanges = new QueueChanges(tx);
  const notices: Notice[] = [];
  for (const attempt of attempts) {
    const { orgId, webhookId } = attempt;
    const queue = queues.get(webhookId);
    if (!queue) continue;
    const webhook = webhooks.get(webhookId);
    if (!webhook) {
      finishRoutinely(queueChanges, queue, attempt);
      continue;
    }
    const [first, ...rest] = attempt.deliveries.flatMap((sent) => {
      const delivery = stored.get(sent.id);
      return delivery ? [{ sent, delivery }] : [];
    });
    if (!first || (repeated.has(attempt) && hasAttempt(first.delivery.log, logEntry(attempt, first.sent)))) continue;
    const { delivery } = first;
    const schedule = parseSchedule(webhook.settings.retry_schedule ?? []) ?? tx.config.retrySchedule;
    // Should this attempt disable the webhook, it is still owed the events that have been accepted for it.
    if (queue.status !== "disabled") queue.accepts_through = orgs.get(orgId)?.clock ?? 0;
    for (const type of apply(queueChanges, queue, [first, ...rest], attempt, schedule)) {
      const data = {
        webhook: describeForNotice(webhook, queue),
        delivery: { id: delivery.id, event_id: delivery.event_id, type: delivery.type, sequence: delivery.sequence },
        last_answer: {
          at: formatMillis(attempt.at),
          status_code: attempt.result.statusCode,
          error: attempt.result.error,
        },
      };
      notices.push({ orgId, webhookId, type, data });
    }
  }
  await queueChanges.save();
  for (const { webhookId, deliveries, version } of attempts) {
    if (version === queues.get(webhookId)?.version) continue;
    // A resume may have come while this attempt was in flight, and put earlier deliveries of its objects back.
    for (const { id } of deliveries) {
      const delivery = stored.get(id);
      if (delivery && delivery.queue_key !== null) await holdIfOvertaken(tx, delivery);
    }
  }
  await tx.write([deleteRedeliveries(attempts.flatMap(({ redeliveryId: id }) => (id === undefined ? [] : [{ id }])))]);
  // An extra attempt that was asked for of a retrying delivery is needless once the retry itself has succeeded.
  const retried = retrying.filter(({ status }) => status === STATUS.succeeded);
  await cancelRedeliveries(tx, retried.map(keyOfDelivery));
  await publishNotices(tx, orgs, notices);
  return [];
}

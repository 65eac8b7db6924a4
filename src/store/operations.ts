import {
  createFirstKey,
  createKey,
  endSession,
  endSessionsOf,
  findCaller,
  isFirstKeyMade,
  listKeys,
  noteKeyUse,
  openSession,
  revokeKey,
} from "./access/keys.js";
import { deleteOrg, findImpliedOrg, findOrg, listOrgs, putOrg, updateOrg } from "./access/orgs.js";
import { sweepFeed, sweepKeptEvents } from "./background/retention.js";
import { findDueTasks, proveWritable, sweepRecords } from "./background/tasks.js";
import { listAuditLog } from "./core/audit.js";
import { claimKey, type IdempotentCall, releaseKey, saveAnswer } from "./core/idempotency.js";
import {
  type Actor,
  type Changes,
  type Connection,
  type Memory,
  noChanges,
  type Transaction,
} from "./core/transaction.js";
import { getDelivery, listDeliveries, listEventDeliveries } from "./deliveries/delivery-log.js";
import { searchDeliveries } from "./deliveries/delivery-search.js";
import { getQueue } from "./deliveries/queue-state.js";
import { findWebhooksWithWork, readQueue } from "./deliveries/read-queue.js";
import { recordIfLeased } from "./deliveries/record.js";
import { redeliver, skipDelivery } from "./deliveries/single-delivery.js";
import { readSlowAttempts, saveSlowAttempts } from "./deliveries/slow-attempts.js";
import { addAttemptCounts, readGauges, readStats } from "./deliveries/stats.js";
import { append } from "./events/append.js";
import { declareEventTypes, deleteEventType, listEventTypes } from "./events/catalog.js";
import { getEvent, raiseFeedFloor, readFeed } from "./events/feed.js";
import { claimMail, settleMail } from "./events/mail.js";
import { drainOutbox } from "./events/outbox.js";
import { discardRejectedEvent, listRejectedEvents, retryRejectedEvent } from "./events/rejected-events.js";
import { readSchema } from "./events/schema-checks.js";
import { startErasure, startReplay } from "./jobs/job-requests.js";
import { getJob, stepNextJob } from "./jobs/jobs.js";
import { readEventData } from "./rows/event-rows.js";
import { createWebhook, deleteWebhook, updateWebhook } from "./webhooks/webhook-changes.js";
import { getWebhook, listWebhooks, readDestination } from "./webhooks/webhook-reads.js";
import { revokePreviousSecret, rotateSecret } from "./webhooks/webhook-secrets.js";
import { disableStaleWebhook, pauseWebhook, resumeWebhook } from "./webhooks/webhook-status.js";

const writes = {
  ...{
    append,
    drainOutbox,
    retryRejectedEvent,
    discardRejectedEvent,
    declareEventTypes,
    deleteEventType,
    raiseFeedFloor,
  },
  ...{ recordIfLeased, redeliver, skipDelivery, startReplay, startErasure },
  ...{ createWebhook, updateWebhook, deleteWebhook, pauseWebhook, resumeWebhook, rotateSecret, revokePreviousSecret },
  ...{ putOrg, updateOrg, deleteOrg, createKey, createFirstKey, revokeKey, openSession, endSession },
  ...{ endSessionsOf, noteKeyUse },
  ...{ saveSlowAttempts },
  ...{ claimKey, saveAnswer, releaseKey, claimMail, settleMail, addAttemptCounts, proveWritable },
  ...{ stepNextJob, sweepFeed, sweepKeptEvents, sweepRecords, disableStaleWebhook },
};

/** Short reads on which sending or publishing waits. */
const lookups = {
  ...{ readQueue, readEventData, readSchema, findWebhooksWithWork, readDestination },
  ...{ findCaller, findOrg, findImpliedOrg, isFirstKeyMade, findDueTasks },
};

/** Reads for people, which may take longer. */
const queries = {
  ...{ readFeed, getEvent, listEventDeliveries, listEventTypes, listRejectedEvents },
  ...{ listWebhooks, getWebhook, listDeliveries, getDelivery, getQueue, getJob },
  ...{ searchDeliveries, readSlowAttempts },
  ...{ listOrgs, listKeys, listAuditLog, readStats, readGauges },
};

const operations = { ...writes, ...lookups, ...queries };

export type StoreOperations = typeof operations;
export type StoreOperationName = keyof StoreOperations;
export type QueryName = keyof typeof queries;

export function isWrite(name: StoreOperationName): boolean {
  return name in writes;
}

/** One operation to run, as plain data, so that it can cross between threads. */
export interface Call {
  name: StoreOperationName;
  input: unknown;
  now: number;
  actor?: Actor | undefined;
  idempotency?: IdempotentCall | undefined;
}

export interface Committed {
  result: unknown;
  changes: Changes;
}

/** Runs an operation inside a transaction that has begun. `commit` ends it. */
export async function runOperation(
  connection: Connection,
  memory: Memory,
  call: Call,
  commit: (changes: Changes) => unknown,
): Promise<Committed> {
  const own = { now: call.now, actor: call.actor, changes: noChanges(), afterCommit: [] };
  // Spreading these would give each transaction a hidden class of its own, which only a full collection frees.
  const tx: Transaction = Object.assign(own, connection, memory);
  const operation = operations[call.name] as (tx: Transaction, input: unknown) => Promise<unknown>;
  const earlier = call.idempotency && (await claimKey(tx, call.idempotency));
  const result = earlier ? earlier.answer : await operation(tx, call.input);
  if (call.idempotency && !earlier) await saveAnswer(tx, { call: call.idempotency, answer: result });
  await commit(tx.changes);
  for (const action of tx.afterCommit) action();
  return { result, changes: tx.changes };
}

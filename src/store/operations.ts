import { NO_ORG } from "../fairness/turns.js";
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
import {
  createOrgs,
  deleteOrg,
  findImpliedOrg,
  findOrg,
  findOrgs,
  listOrgs,
  putOrg,
  updateOrg,
} from "./access/orgs.js";
import { markExpiredEvents, sweepFeed, sweepKeptEvents } from "./background/retention.js";
import { findDueTasks, proveWritable, sweepRecords } from "./background/tasks.js";
import { listAuditLog } from "./core/audit.js";
import { claimKey, releaseKey, saveAnswer } from "./core/idempotency.js";
import { lookup, query, together, write } from "./core/operation.js";
import { getDelivery, listDeliveries, listEventDeliveries } from "./deliveries/delivery-log.js";
import { searchDeliveries } from "./deliveries/delivery-search.js";
import { readGauges } from "./deliveries/gauges.js";
import { getQueue } from "./deliveries/queue-state.js";
import { findWebhooksWithWork, readQueue } from "./deliveries/read-queue.js";
import { recordIfLeased } from "./deliveries/record.js";
import { weighRecording } from "./deliveries/recording-weight.js";
import { redeliver, skipDelivery } from "./deliveries/single-delivery.js";
import { readSlowAttempts, saveSlowAttempts } from "./deliveries/slow-attempts.js";
import { addAttemptCounts, readStats } from "./deliveries/stats.js";
import { append, orgsOfPublish, weighPublish } from "./events/append.js";
import { declareEventTypes, deleteEventType, listEventTypes } from "./events/catalog.js";
import { catchUp } from "./events/catch-up.js";
import { getEvent, raiseFeedFloor, readFeed } from "./events/feed.js";
import { claimMail, settleMail } from "./events/mail.js";
import { copyNotices } from "./events/notice-copies.js";
import { releaseNotices } from "./events/notices.js";
import { discardRejectedEvent, listRejectedEvents, retryRejectedEvent } from "./events/rejected-events.js";
import { readSchema } from "./events/schema-checks.js";
import { listUsage } from "./events/usage-report.js";
import { firstOrgOfRecovery, startBackfill, startErasure, startRecovery, startReplay } from "./jobs/job-requests.js";
import { getJob, stepNextJob } from "./jobs/jobs.js";
import { countRecovery } from "./jobs/recovery.js";
import { readEventData } from "./rows/event-rows.js";
import { deleteWebhook, updateWebhook } from "./webhooks/webhook-changes.js";
import { createWebhook, createWebhooks, findImported } from "./webhooks/webhook-creation.js";
import { findOrgsOfWebhooks, getWebhook, listWebhooks, readDestination } from "./webhooks/webhook-reads.js";
import { revokePreviousSecret, rotateSecret } from "./webhooks/webhook-secrets.js";
import { disableStaleWebhook, pauseWebhook, resumeWebhook } from "./webhooks/webhook-status.js";

/** Everything that the store can do. How each is scheduled, and where it runs, follows from what it declares here. */
export const operations = {
  append: together("write", append, { orgsOf: orgsOfPublish, weigh: weighPublish }),
  catchUp: together("write", catchUp, { weigh: () => 100 }),
  retryRejectedEvent: write(retryRejectedEvent),
  discardRejectedEvent: write(discardRejectedEvent),
  declareEventTypes: write(declareEventTypes),
  deleteEventType: write(deleteEventType),
  raiseFeedFloor: write(raiseFeedFloor, { excludesWriters: true }),
  recordIfLeased: together("write", recordIfLeased, { weigh: weighRecording }),
  redeliver: write(redeliver),
  skipDelivery: write(skipDelivery),
  startReplay: write(startReplay),
  startBackfill: write(startBackfill),
  startRecovery: write(startRecovery, { orgsOf: (request) => [firstOrgOfRecovery(request)] }),
  startErasure: write(startErasure),
  createWebhook: write(createWebhook, { weigh: () => 150 }),
  createWebhooks: together("write", createWebhooks, { weigh: () => 20 }),
  updateWebhook: write(updateWebhook),
  deleteWebhook: write(deleteWebhook),
  pauseWebhook: write(pauseWebhook),
  resumeWebhook: write(resumeWebhook),
  rotateSecret: write(rotateSecret),
  revokePreviousSecret: write(revokePreviousSecret),
  putOrg: write(putOrg, { weigh: () => 100 }),
  createOrgs: write(createOrgs),
  updateOrg: write(updateOrg),
  deleteOrg: write(deleteOrg, { orgsOf: (orgId) => [orgId] }),
  createKey: write(createKey),
  createFirstKey: write(createFirstKey),
  revokeKey: write(revokeKey),
  openSession: write(openSession, { orgsOf: ({ grant }) => [grant.orgId ?? NO_ORG] }),
  endSession: write(endSession),
  endSessionsOf: write(endSessionsOf),
  noteKeyUse: write(noteKeyUse),
  saveSlowAttempts: write(saveSlowAttempts),
  claimKey: write(claimKey),
  saveAnswer: write(saveAnswer),
  releaseKey: write(releaseKey),
  releaseNotices: write(releaseNotices),
  copyNotices: write(copyNotices),
  claimMail: write(claimMail),
  settleMail: write(settleMail),
  addAttemptCounts: write(addAttemptCounts),
  proveWritable: write(proveWritable),
  stepNextJob: write(stepNextJob),
  markExpiredEvents: write(markExpiredEvents),
  sweepFeed: together("write", sweepFeed, { weigh: () => 100 }),
  sweepKeptEvents: together("write", sweepKeptEvents, { weigh: () => 100 }),
  sweepRecords: write(sweepRecords),
  disableStaleWebhook: write(disableStaleWebhook),

  readQueue: lookup(readQueue),
  readEventData: lookup(readEventData, { orgsOf: (key) => [key.org_id] }),
  readSchema: lookup(readSchema),
  findWebhooksWithWork: lookup(findWebhooksWithWork),
  readDestination: lookup(readDestination),
  findCaller: lookup(findCaller),
  findOrg: lookup(findOrg),
  findImpliedOrg: lookup(findImpliedOrg),
  isFirstKeyMade: lookup(isFirstKeyMade),
  findDueTasks: lookup(findDueTasks),
  findOrgOfWebhook: together("lookup", findOrgsOfWebhooks, { weigh: () => 1 }),

  readFeed: query(readFeed),
  getEvent: query(getEvent),
  listEventDeliveries: query(listEventDeliveries),
  listEventTypes: query(listEventTypes),
  listRejectedEvents: query(listRejectedEvents),
  listWebhooks: query(listWebhooks),
  getWebhook: query(getWebhook),
  listDeliveries: query(listDeliveries),
  getDelivery: query(getDelivery),
  getQueue: query(getQueue),
  getJob: query(getJob),
  searchDeliveries: query(searchDeliveries),
  readSlowAttempts: query(readSlowAttempts),
  countRecovery: query(countRecovery),
  listUsage: query(listUsage),
  listOrgs: query(listOrgs),
  findOrgs: query(findOrgs),
  findImported: query(findImported),
  listKeys: query(listKeys),
  listAuditLog: query(listAuditLog),
  readStats: query(readStats),
  readGauges: query(readGauges),
};

export type StoreOperations = typeof operations;
export type StoreOperationName = keyof StoreOperations;

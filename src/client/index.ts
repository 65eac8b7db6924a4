import { accountCalls } from "./account-calls.js";
import { catalogCalls } from "./catalog-calls.js";
import { eventCalls } from "./event-calls.js";
import type { AnyEvents } from "./event-map.js";
import { type ClientOptions, createCall } from "./transport.js";
import { webhookCalls } from "./webhook-calls.js";

export type { Role, Scope } from "../protocol/access.js";
export type { AuditEntry, Stats, StatsRange, Usage } from "../protocol/api/activity.js";
export type { Job, Page, ProblemBody } from "../protocol/api/common.js";
export type { Attempt, Attention, Delivery, DeliveryStatus, QueueState } from "../protocol/api/deliveries.js";
export type { Published, RejectedEvent } from "../protocol/api/events.js";
export type { Caller, Key } from "../protocol/api/keys.js";
export type { Org } from "../protocol/api/orgs.js";
export type { Recovery } from "../protocol/api/recovery.js";
export type { TestResult, Webhook, WebhookInput, WebhookPatch, WebhookStatus } from "../protocol/api/webhooks.js";
export type { CatalogEntry, TypeDeclaration } from "./catalog-calls.js";
export { type ErrorCode, InturnError } from "./error.js";
export type { FeedQuery } from "./event-calls.js";
export type { AnyEvents, BatchEvent, EventOf, EventToPublish } from "./event-map.js";
export type { Fetch } from "./exchange.js";
export type { FollowOptions } from "./follow.js";
export { publish, type Queryable, type TransactionOptions } from "./in-transaction.js";
export { type JsonText, jsonText } from "./json-text.js";
export type { Listing } from "./listing.js";
export { fromDrizzle, fromKnex, fromKysely, fromPostgresJs, fromPrisma } from "./orm-adapters.js";
export type { Answer, Body, CallOptions, ClientOptions, Query } from "./transport.js";

export interface Client<Events = AnyEvents>
  extends ReturnType<typeof eventCalls<Events>>,
    ReturnType<typeof catalogCalls>,
    ReturnType<typeof webhookCalls>,
    ReturnType<typeof accountCalls> {
  /** The same client, with its calls made for that org. */
  forOrg(uid: string): Client<Events>;
}

/** `Events` maps each of your event types to the type of its `data`. */
export function createClient<Events = AnyEvents>(options: ClientOptions): Client<Events> {
  const call = createCall(options);
  return {
    ...eventCalls<Events>(call, options.org),
    ...catalogCalls(call),
    ...webhookCalls(call),
    ...accountCalls(call),
    // A missing uid must be refused, not read as "no org".
    forOrg: (uid) => createClient({ ...options, org: uid ?? "" }),
  };
}

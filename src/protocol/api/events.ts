import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { LIMITS } from "../limits.js";
import {
  allOrgsQuery,
  EventType,
  Exact,
  IdParams,
  Instant,
  IntegerId,
  Job,
  Matching,
  Name,
  Nullable,
  OneOf,
  Page,
  Pattern,
  pageQuery,
  Time,
  Uid,
} from "./common.js";
import { Delivery } from "./deliveries.js";
import type { Operation } from "./operation.js";

const EventId = Matching("^[A-Za-z0-9_-]{1,128}$", "1 to 128 letters, digits, _ or -");
const Data = Type.Unknown({ description: "Any JSON value. It is carried as the text that was published." });
const ObjectId = Type.Unsafe<string | number>({
  type: ["string", "integer"],
  minLength: 1,
  maxLength: LIMITS.nameLength,
  description: "A whole number is taken as its digits.",
});
const ObjectInput = Exact({ type: Name(), id: ObjectId });

const eventFields = {
  type: EventType,
  data: Data,
  object: Type.Optional(Nullable(ObjectInput, { description: "The thing whose state the event tells of." })),
  api_version: Type.Optional(Name()),
  id: Type.Optional(EventId),
};

export const EventInput = Exact(eventFields, { title: "EventInput" });
export const BatchItem = Exact({ ...eventFields, org: Type.Optional(Uid), idempotency_key: Type.Optional(Name()) });
export const Published = Exact({ id: Type.String(), type: Type.String(), created_at: Time }, { title: "Published" });

export const FeedEvent = Exact(
  {
    id: Type.String(),
    type: Type.String(),
    created_at: Time,
    org_id: Type.Integer(),
    api_version: Type.String(),
    object: Nullable(Exact({ type: Type.String(), id: Type.String() })),
    data: Data,
    org: Type.Optional(Type.String({ description: "The org's uid; only with `all_orgs`." })),
  },
  { title: "Event" },
);

export const RejectedEvent = Exact(
  {
    id: Type.Integer(),
    org: Type.String(),
    event_id: Nullable(Type.String({ description: "The `id` that its publisher gave it, if any." })),
    type: Type.String(),
    object: FeedEvent.properties.object,
    idempotency_key: Nullable(Type.String()),
    reason: Type.String(),
    rejected_at: Time,
    data: Data,
  },
  { title: "RejectedEvent" },
);

export type EventInput = Static<typeof EventInput>;
export type BatchItem = Static<typeof BatchItem>;
export type Published = Static<typeof Published>;
export type FeedEvent = Static<typeof FeedEvent>;
export type RejectedEvent = Static<typeof RejectedEvent>;

const RejectedParams = Exact({ id: IntegerId });

export const eventOperations = {
  publish: {
    method: "POST",
    path: "/v1/events",
    publishes: "event",
    summary: "Publish an event",
    description:
      "Answers once the event and its deliveries are on disk. A repeat of an `id` of your own gives the first event.",
    access: ACCESS.publish,
    org: "one",
    body: EventInput,
    status: 202,
    response: Published,
  },
  publishBatch: {
    method: "POST",
    path: "/v1/events/batch",
    publishes: "batch",
    bodyBytes: LIMITS.batchBytes,
    summary: "Publish several events, all or none",
    access: ACCESS.publish,
    org: "optional",
    body: Exact({ events: Type.Array(BatchItem, { minItems: 1, maxItems: LIMITS.batchEvents }) }),
    status: 202,
    response: Exact({ data: Type.Array(Published) }),
  },
  listEvents: {
    method: "GET",
    path: "/v1/webhook-events",
    summary: "Read the feed",
    description:
      "Oldest first. `next_cursor` always comes, and following it never skips or repeats an event. A page may be short, or empty, while `has_more` is true.",
    access: ACCESS.read,
    org: "one-or-all",
    query: Exact({
      type: Type.Optional(Type.Array(Pattern, { maxItems: LIMITS.patternsPerWebhook })),
      created_since: Type.Optional(Instant("Inclusive.")),
      created_before: Type.Optional(Instant("Exclusive.")),
      object_type: Type.Optional(Name()),
      object_id: Type.Optional(Name()),
      webhook_id: Type.Optional(Name({ description: "Only what this webhook subscribes to." })),
      order: Type.Optional(OneOf(["asc", "desc"])),
      ...allOrgsQuery,
      ...pageQuery,
    }),
    status: 200,
    response: Page(FeedEvent),
  },
  getEvent: {
    method: "GET",
    path: "/v1/webhook-events/{id}",
    summary: "Read an event",
    access: ACCESS.read,
    org: "one",
    params: IdParams,
    status: 200,
    response: FeedEvent,
  },
  listEventDeliveries: {
    method: "GET",
    path: "/v1/webhook-events/{id}/deliveries",
    followsAttempts: true,
    summary: "See where an event went",
    access: ACCESS.read,
    org: "one",
    params: IdParams,
    query: Exact(pageQuery),
    status: 200,
    response: Exact({
      ...Page(Delivery).properties,
      deleted_webhooks: Type.Integer({
        description: "How many webhooks it went to that have since been deleted. Their deliveries went with them.",
      }),
    }),
  },
  createErasure: {
    method: "POST",
    path: "/v1/erasures",
    summary: "Erase the data of some events",
    description:
      "Takes `event_ids` or an `object`. Their `data` becomes `null`, stored responses are blanked, and waiting deliveries are skipped.",
    access: ACCESS.manageOrgs,
    org: "one",
    body: Exact(
      {
        event_ids: Type.Optional(Type.Array(EventId, { minItems: 1, maxItems: LIMITS.batchEvents })),
        object: Type.Optional(ObjectInput),
      },
      { examples: [{ object: { type: "customer", id: "cus_1042" } }] },
    ),
    status: 202,
    response: Job,
  },
  getErasure: {
    method: "GET",
    path: "/v1/erasures/{id}",
    summary: "See whether an erasure is done",
    access: ACCESS.manageOrgs,
    org: "one",
    params: IdParams,
    status: 200,
    response: Job,
  },
  listRejectedEvents: {
    method: "GET",
    path: "/v1/rejected-events",
    summary: "List SQL publishes that were refused after their commit",
    access: ACCESS.publish,
    org: "none",
    query: Exact(pageQuery),
    status: 200,
    response: Page(RejectedEvent),
  },
  retryRejectedEvent: {
    method: "POST",
    path: "/v1/rejected-events/{id}/retry",
    summary: "Offer a rejected event again",
    description:
      "It goes to the end of its org's order, so this is refused with 409 while its object has a later event.",
    access: ACCESS.publish,
    org: "none",
    params: RejectedParams,
    body: Exact({ force: Type.Optional(Type.Boolean({ description: "Retry even if the object has a later event." })) }),
    status: 204,
  },
  discardRejectedEvent: {
    method: "DELETE",
    path: "/v1/rejected-events/{id}",
    summary: "Discard a rejected event",
    access: ACCESS.publish,
    org: "none",
    params: RejectedParams,
    status: 204,
  },
} as const satisfies Record<string, Operation>;

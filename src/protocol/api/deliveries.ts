import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import {
  allOrgsQuery,
  Count,
  Exact,
  IdParams,
  Instant,
  IntegerId,
  Job,
  Name,
  Nullable,
  OneOf,
  Page,
  Pattern,
  pageQuery,
  Time,
} from "./common.js";
import type { Operation } from "./operation.js";
import { ORDERINGS } from "./webhook-settings.js";

export const DeliveryStatus = OneOf(["pending", "retrying", "succeeded", "exhausted", "skipped"]);

export const answerFields = {
  status_code: Nullable(Type.Integer()),
  duration_ms: Count,
  error: Nullable(Type.String()),
  response_body: Nullable(Type.String({ description: "The first 4 KiB." })),
};

export const Attempt = Exact(
  {
    number: Type.Integer(),
    at: Time,
    ok: Type.Boolean({ description: "Whether it delivered." }),
    batch_size: Type.Integer({
      description: "How many deliveries its request carried. In lists, only the first of them has the `response_body`.",
    }),
    ...answerFields,
  },
  { title: "Attempt" },
);

export const Delivery = Exact(
  {
    id: Type.Integer(),
    org: Type.String(),
    webhook_id: Type.String(),
    event_id: Type.String(),
    type: Type.String(),
    sequence: Type.Integer(),
    status: DeliveryStatus,
    in_flight: Type.Boolean({ description: "Whether an attempt is being made right now." }),
    created_at: Time,
    next_attempt_at: Nullable(Time),
    attempts: Type.Array(Attempt),
  },
  { title: "Delivery" },
);

export const ATTENTIONS = ["disabled", "paused", "stuck", "failing", "exhausted", "behind"] as const;
export const Attention = OneOf(ATTENTIONS, {
  description: "The first of these that applies, or `null` if all is well.",
});

export const QueueState = Exact(
  {
    attention: Nullable(Attention),
    cause: Nullable(OneOf(["disabled", "paused", "skipping", "retry", "earlier_ordering", "rate_limit", "in_flight"]), {
      description: "What the backlog is waiting for, if anything.",
    }),
    ordering: OneOf(ORDERINGS, { description: "The one that the front of the queue was queued under." }),
    backlog: Count,
    backlog_seconds: Nullable(Count, {
      description: "How long the backlog needs at the recent pace. `null` while it is held, or the pace is unknown.",
    }),
    exhausted: Count,
    head: Nullable(Delivery, {
      description:
        "The delivery at the front of the queue. In the parallel orderings, the oldest retrying one comes first.",
    }),
    last_failure: Nullable(Attempt, { description: "The latest failed attempt of `head`, or since the last success." }),
  },
  { title: "QueueState" },
);

export type Attention = Static<typeof Attention>;
export type QueueState = Static<typeof QueueState>;
export type DeliveryStatus = Static<typeof DeliveryStatus>;
export type Attempt = Static<typeof Attempt>;
export type Delivery = Static<typeof Delivery>;

const DeliveryParams = Exact({ id: Name(), delivery_id: IntegerId });

const deliveryFilters = {
  status: Type.Optional(DeliveryStatus),
  type: Type.Optional(Pattern),
  since: Type.Optional(Instant("The earliest `created_at`, inclusive.")),
  until: Type.Optional(Instant("Exclusive.")),
  ...pageQuery,
};

export const deliveryOperations = {
  searchDeliveries: {
    method: "GET",
    path: "/v1/deliveries",
    followsAttempts: true,
    summary: "List deliveries across webhooks, newest first",
    description: "A page can be short, or empty, and still have `has_more`.",
    access: ACCESS.read,
    org: "one-or-all",
    query: Exact({ ...deliveryFilters, webhook_id: Type.Optional(Name()), ...allOrgsQuery }),
    status: 200,
    response: Page(Delivery),
  },
  listDeliveries: {
    method: "GET",
    path: "/v1/webhooks/{id}/deliveries",
    followsAttempts: true,
    summary: "List a webhook's deliveries, newest first",
    access: ACCESS.read,
    org: "one",
    params: IdParams,
    query: Exact({ ...deliveryFilters, event_id: Type.Optional(Name()) }),
    status: 200,
    response: Page(Delivery),
  },
  getDelivery: {
    method: "GET",
    path: "/v1/webhooks/{id}/deliveries/{delivery_id}",
    followsAttempts: true,
    summary: "Read a delivery and its attempts",
    access: ACCESS.read,
    org: "one",
    params: DeliveryParams,
    status: 200,
    response: Delivery,
  },
  getQueue: {
    method: "GET",
    path: "/v1/webhooks/{id}/queue",
    followsAttempts: true,
    summary: "See what holds a webhook's queue",
    access: ACCESS.read,
    org: "one",
    params: IdParams,
    status: 200,
    response: QueueState,
  },
  redeliver: {
    method: "POST",
    path: "/v1/webhooks/{id}/deliveries/{delivery_id}/redeliver",
    followsAttempts: true,
    quotesResponses: true,
    summary: "Make one extra attempt",
    description:
      "It goes out as soon as no attempt is in flight, with the original `sequence`, and uses up no retry. While it waits or is in flight, asking again adds none.",
    access: ACCESS.manageWebhooks,
    org: "one",
    params: DeliveryParams,
    body: Exact({
      unless_succeeded: Type.Optional(
        Type.Boolean({ description: "Sends nothing if the delivery has succeeded by now." }),
      ),
    }),
    status: 202,
    response: Delivery,
  },
  skipDelivery: {
    method: "POST",
    path: "/v1/webhooks/{id}/deliveries/{delivery_id}/skip",
    followsAttempts: true,
    quotesResponses: true,
    summary: "Give up on a waiting delivery",
    access: ACCESS.manageWebhooks,
    org: "one",
    params: DeliveryParams,
    body: Exact({}),
    status: 200,
    response: Delivery,
  },
  replay: {
    method: "POST",
    path: "/v1/webhooks/{id}/replay",
    followsAttempts: true,
    summary: "Queue finished deliveries again",
    description: "They join the back of the queue in order, with their original `sequence` and a full retry schedule.",
    access: ACCESS.manageWebhooks,
    org: "one",
    params: IdParams,
    body: Exact({
      since: Instant("The earliest `created_at`, inclusive."),
      until: Type.Optional(Instant("Exclusive.")),
      status: Type.Optional(
        OneOf(["exhausted", "skipped", "succeeded", "all"], { description: "By default `exhausted`." }),
      ),
    }),
    status: 202,
    response: Job,
  },
  getJob: {
    method: "GET",
    path: "/v1/jobs/{id}",
    summary: "See how far a replay, backfill or recovery has come",
    access: ACCESS.manageWebhooks,
    org: "optional",
    params: IdParams,
    status: 200,
    response: Job,
  },
} as const satisfies Record<string, Operation>;

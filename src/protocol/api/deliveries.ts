import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import {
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
    webhook_id: Type.String(),
    event_id: Type.String(),
    type: Type.String(),
    sequence: Type.Integer(),
    status: DeliveryStatus,
    created_at: Time,
    next_attempt_at: Nullable(Time),
    attempts: Type.Array(Attempt),
  },
  { title: "Delivery" },
);

export type DeliveryStatus = Static<typeof DeliveryStatus>;
export type Attempt = Static<typeof Attempt>;
export type Delivery = Static<typeof Delivery>;

const DeliveryParams = Exact({ id: Name(), delivery_id: IntegerId });

export const deliveryOperations = {
  listDeliveries: {
    method: "GET",
    path: "/v1/webhooks/{id}/deliveries",
    summary: "List a webhook's deliveries, newest first",
    access: ACCESS.read,
    org: "one",
    params: IdParams,
    query: Exact({
      status: Type.Optional(DeliveryStatus),
      type: Type.Optional(Pattern),
      event_id: Type.Optional(Name()),
      ...pageQuery,
    }),
    status: 200,
    response: Page(Delivery),
  },
  getDelivery: {
    method: "GET",
    path: "/v1/webhooks/{id}/deliveries/{delivery_id}",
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
    summary: "See what holds a webhook's queue",
    access: ACCESS.read,
    org: "one",
    params: IdParams,
    status: 200,
    response: Exact({
      backlog: Count,
      head: Nullable(Delivery, { description: "The waiting delivery at the front of the queue." }),
      last_failure: Nullable(Attempt, { description: "The latest failed attempt since the last success." }),
    }),
  },
  redeliver: {
    method: "POST",
    path: "/v1/webhooks/{id}/deliveries/{delivery_id}/redeliver",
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
    summary: "See how far a replay has come",
    access: ACCESS.manageWebhooks,
    org: "one",
    params: IdParams,
    status: 200,
    response: Job,
  },
} as const satisfies Record<string, Operation>;

import { stringifyEvent } from "./json-text.js";
import { listing } from "./listing.js";
import type { Body, Call, CallOptions, Query } from "./transport.js";

/** Wherever a call takes a webhook's id, its `uid` does too. */
export function webhookCalls(call: Call) {
  return {
    webhooks: {
      /** The answer is the only place that shows the secret. */
      create: (body: Body<"createWebhook">, options?: CallOptions) => call("createWebhook", { body }, options),
      list: (query: Query<"listWebhooks"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listWebhooks", { query: page }, options)),
      get: (id: string, options?: CallOptions) => call("getWebhook", { params: { id } }, options),
      update: (id: string, body: Body<"updateWebhook">, options?: CallOptions) =>
        call("updateWebhook", { params: { id }, body }, options),
      delete: (id: string, options?: CallOptions) => call("deleteWebhook", { params: { id } }, options),
      test: async (id: string, event: Body<"testWebhook"> = {}, options?: CallOptions) =>
        call("testWebhook", { params: { id }, body: stringifyEvent(event) }, options),
      /** The body that a template makes of an event. It needs no webhook, and sends nothing. */
      previewTemplate: async (body: Body<"previewTemplate">, options?: CallOptions) =>
        call("previewTemplate", { body: stringifyEvent(body) }, options),
      pause: (id: string, options?: CallOptions) => call("pauseWebhook", { params: { id }, body: {} }, options),
      resume: (id: string, body: Body<"resumeWebhook"> = {}, options?: CallOptions) =>
        call("resumeWebhook", { params: { id }, body }, options),
      rotateSecret: (id: string, body: Body<"rotateSecret"> = {}, options?: CallOptions) =>
        call("rotateSecret", { params: { id }, body }, options),
      revokePreviousSecret: (id: string, options?: CallOptions) =>
        call("revokePreviousSecret", { params: { id }, body: {} }, options),
      /** Starts a job that queues the events which the webhook has no delivery for. */
      backfill: (id: string, body: Body<"backfill">, options?: CallOptions) =>
        call("backfill", { params: { id }, body }, options),
      /** What holds the webhook's queue. */
      queue: (id: string, options?: CallOptions) => call("getQueue", { params: { id } }, options),
    },
    deliveries: {
      /** Across webhooks, and with `all_orgs` across orgs. */
      search: (query: Query<"searchDeliveries"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("searchDeliveries", { query: page }, options)),
      list: (webhookId: string, query: Query<"listDeliveries"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listDeliveries", { params: { id: webhookId }, query: page }, options)),
      get: (webhookId: string, deliveryId: number, options?: CallOptions) =>
        call("getDelivery", { params: { id: webhookId, delivery_id: deliveryId } }, options),
      redeliver: (webhookId: string, deliveryId: number, options?: CallOptions) =>
        call("redeliver", { params: { id: webhookId, delivery_id: deliveryId }, body: {} }, options),
      /** As `redeliver`, but it never sends again what has succeeded. */
      retry: (webhookId: string, deliveryId: number, options?: CallOptions) =>
        call(
          "redeliver",
          { params: { id: webhookId, delivery_id: deliveryId }, body: { unless_succeeded: true } },
          options,
        ),
      skip: (webhookId: string, deliveryId: number, options?: CallOptions) =>
        call("skipDelivery", { params: { id: webhookId, delivery_id: deliveryId }, body: {} }, options),
      /** Starts a job, which `jobs.get` reads. */
      replay: (webhookId: string, body: Body<"replay">, options?: CallOptions) =>
        call("replay", { params: { id: webhookId }, body }, options),
    },
    recoveries: {
      /** Starts a job that mends an outage, or with `dry_run` only counts. */
      create: (body: Body<"createRecovery">, options?: CallOptions) => call("createRecovery", { body }, options),
    },
    jobs: {
      get: (id: string, options?: CallOptions) => call("getJob", { params: { id } }, options),
    },
  };
}

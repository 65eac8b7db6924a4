import type { deliveryOperations } from "../../protocol/api/deliveries.js";
import type { Org } from "../../protocol/api/orgs.js";
import { invalidField } from "../../protocol/problem.js";
import type { Handlers } from "../call.js";
import { readInstant, requireOrgOfWebhook } from "../validation.js";

const refOf = (org: Org, params: { id: string; delivery_id: number }) => ({
  orgId: org.id,
  id: params.id,
  deliveryId: params.delivery_id,
});

export const deliveryHandlers: Handlers<keyof typeof deliveryOperations | "getStats"> = {
  listDeliveries: ({ store, org, params, query }) =>
    store.run("listDeliveries", { orgId: org.id, ...params, ...query, eventId: query.event_id }),
  getDelivery: ({ store, org, params }) => store.run("getDelivery", refOf(org, params)),
  getQueue: ({ store, org, params }) => store.run("getQueue", { orgId: org.id, ...params }),
  redeliver: ({ store, org, params, body, context }) =>
    store.run("redeliver", { ...refOf(org, params), unlessSucceeded: body.unless_succeeded }, context()),
  skipDelivery: ({ store, org, params, context }) => store.run("skipDelivery", refOf(org, params), context()),
  getJob: ({ store, org, params }) => store.run("getJob", { orgId: org.id, ...params, kind: "replay" }),

  async replay({ store, org, params, body, context }) {
    const since = readInstant("since", body.since);
    const until = readInstant("until", body.until) ?? Number.MAX_SAFE_INTEGER;
    if (until < since) throw invalidField("until", "is before `since`.");
    return store.run(
      "startReplay",
      { orgId: org.id, ...params, since, until, status: body.status ?? "exhausted" },
      context(),
    );
  },

  async getStats({ services, store, org, query }) {
    requireOrgOfWebhook(org, query);
    await services.attemptCounter.save().catch(services.reportError);
    return store.run("readStats", { orgId: org?.id, webhookId: query.webhook_id, range: query.range ?? "24h" });
  },
};

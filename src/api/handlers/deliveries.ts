import type { deliveryOperations } from "../../protocol/api/deliveries.js";
import type { Org } from "../../protocol/api/orgs.js";
import type { Handlers } from "../call.js";
import { readPeriod, requireOrgOfWebhook } from "../validation.js";

const refOf = (org: Org, params: { id: string; delivery_id: number }) => ({
  orgId: org.id,
  id: params.id,
  deliveryId: params.delivery_id,
});

export const deliveryHandlers: Handlers<keyof typeof deliveryOperations | "getStats" | "listUsage"> = {
  searchDeliveries({ services, store, org, query }) {
    requireOrgOfWebhook(org, query);
    const { webhook_id: id, ...filter } = { ...query, ...readPeriod(query) };
    return services.inFlight.markPage(
      org && id !== undefined
        ? store.run("listDeliveries", { ...filter, orgId: org.id, id })
        : store.run("searchDeliveries", { ...filter, orgId: org?.id }),
    );
  },
  listDeliveries: ({ services, store, org, params, query }) =>
    services.inFlight.markPage(
      store.run("listDeliveries", {
        orgId: org.id,
        ...params,
        ...query,
        ...readPeriod(query),
        eventId: query.event_id,
      }),
    ),
  async getDelivery({ services, store, org, params }) {
    const delivery = await store.run("getDelivery", refOf(org, params));
    await services.inFlight.mark([delivery]);
    return delivery;
  },
  async getQueue({ services, store, org, params }) {
    const queue = await store.run("getQueue", { orgId: org.id, ...params });
    if (queue.head) await services.inFlight.mark([queue.head]);
    const isOtherwiseHeld = queue.cause !== null && queue.cause !== "rate_limit";
    return queue.head?.in_flight && !isOtherwiseHeld ? { ...queue, cause: "in_flight" } : queue;
  },
  redeliver: ({ store, org, params, body, context }) =>
    store.run("redeliver", { ...refOf(org, params), unlessSucceeded: body.unless_succeeded }, context()),
  skipDelivery: ({ store, org, params, context }) => store.run("skipDelivery", refOf(org, params), context()),
  getJob: ({ store, caller, org, params }) =>
    store.run("getJob", {
      orgId: org?.id,
      ...params,
      kinds: ["replay", "backfill", "recovery"],
      isOperator: !caller.org,
    }),
  listUsage({ store, org, query }) {
    const { since, until } = readPeriod(query);
    return store.run("listUsage", {
      ...query,
      orgId: org?.id,
      since: query.since === undefined ? undefined : since,
      until,
    });
  },

  async replay({ store, org, params, body, context }) {
    const { since, until } = readPeriod(body);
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

import type { webhookOperations } from "../../protocol/api/webhooks.js";
import type { Handlers } from "../call.js";

const DEFAULT_OVERLAP_HOURS = 24;

export const webhookHandlers: Handlers<keyof typeof webhookOperations> = {
  createWebhook: ({ services, caller, org, body, context }) =>
    services.webhooks.create(org, body, context(), { allowShortSecret: caller.role === "operator" }),
  updateWebhook: ({ services, org, params, body, context }) =>
    services.webhooks.update(org, params.id, body, context()),
  listWebhooks: ({ store, org, query }) => store.run("listWebhooks", { orgId: org?.id, ...query }),
  getWebhook: ({ store, org, params }) => store.run("getWebhook", { orgId: org.id, ...params }),
  deleteWebhook: ({ store, org, params, context }) =>
    store.run("deleteWebhook", { orgId: org.id, ...params }, context()),
  pauseWebhook: ({ store, org, params, context }) => store.run("pauseWebhook", { orgId: org.id, ...params }, context()),

  testWebhook({ services, org, params, body, json, context }) {
    const event = { type: body.type ?? "webhook.test", data: json.data[0] ?? "{}" };
    return services.webhooks.test({ orgId: org.id, ...params }, event, context());
  },

  resumeWebhook({ store, org, params, body, context }) {
    return store.run("resumeWebhook", { orgId: org.id, ...params, skipBacklog: body.skip_backlog ?? false }, context());
  },

  rotateSecret({ store, org, params, body, context }) {
    const overlapMs = Math.round((body.overlap_hours ?? DEFAULT_OVERLAP_HOURS) * 3_600_000);
    return store.run("rotateSecret", { orgId: org.id, ...params, overlapMs, scheme: body.signature_scheme }, context());
  },

  revokePreviousSecret: ({ store, org, params, context }) =>
    store.run("revokePreviousSecret", { orgId: org.id, ...params }, context()),
};

import type { Webhook, webhookOperations } from "../../protocol/api/webhooks.js";
import { forReaders } from "../../rules/webhook-config.js";
import { checkSecret } from "../../services/webhooks.js";
import type { Caller } from "../../store/access/tokens.js";
import type { Handlers } from "../call.js";
import { chargeForTemplate } from "./templates.js";

const DEFAULT_OVERLAP_HOURS = 24;

const shownTo = (caller: Caller, webhook: Webhook) =>
  caller.scopes.includes("webhooks:manage") ? webhook : forReaders(webhook);

export const webhookHandlers: Handlers<keyof typeof webhookOperations> = {
  createWebhook({ services, caller, org, body, context }) {
    chargeForTemplate(caller, org, body.template);
    return services.webhooks.create(org, body, context(), { allowShortSecret: caller.role === "operator" });
  },
  updateWebhook({ services, caller, org, params, body, context }) {
    chargeForTemplate(caller, org, body.template);
    return services.webhooks.update(org, params.id, body, context());
  },
  async listWebhooks({ store, caller, org, query }) {
    const page = await store.run("listWebhooks", { orgId: org?.id, ...query });
    return { ...page, data: page.data.map((webhook) => shownTo(caller, webhook)) };
  },
  getWebhook: async ({ store, caller, org, params }) =>
    shownTo(caller, await store.run("getWebhook", { orgId: org.id, ...params })),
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

  rotateSecret({ store, caller, org, params, body, context }) {
    checkSecret(body.secret, caller.role === "operator");
    const overlapMs = Math.round((body.overlap_hours ?? DEFAULT_OVERLAP_HOURS) * 3_600_000);
    return store.run(
      "rotateSecret",
      { orgId: org.id, ...params, overlapMs, scheme: body.signature_scheme, secret: body.secret },
      context(),
    );
  },

  revokePreviousSecret: ({ store, org, params, context }) =>
    store.run("revokePreviousSecret", { orgId: org.id, ...params }, context()),
};

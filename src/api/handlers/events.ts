import type { eventOperations, Published } from "../../protocol/api/events.js";
import type { Org } from "../../protocol/api/orgs.js";
import { invalidField } from "../../protocol/problem.js";
import { feedEventText } from "../../protocol/wire-body.js";
import type { EventDraft } from "../../rules/event-identity.js";
import { type Handlers, JsonText } from "../call.js";
import { BATCH_LEVEL, inexactNumber, SINGLE_LEVEL, toDrafts } from "../event-drafts.js";
import { readInstant, requireOrgOfWebhook } from "../validation.js";

export const eventHandlers: Handlers<keyof typeof eventOperations> = {
  async publish({ services, org, body, json, idempotencyKey, headers }) {
    const events = toDrafts([body], json, SINGLE_LEVEL, headers.traceparent as string | undefined);
    Object.assign(events[0] as EventDraft, { orgId: org.id, idempotencyKey });
    return (await services.publisher.publish({ events }, [org]))[0] as Published;
  },

  async publishBatch({ services, org, body, json, idempotencyKey, headers }) {
    const events = toDrafts(body.events, json, BATCH_LEVEL, headers.traceparent as string | undefined);
    const orgs = new Map<string | undefined, Org>(org ? [[undefined, org]] : []);
    for (const [at, { org: uid }] of body.events.entries()) {
      const its = orgs.get(uid) ?? (await services.keysAndOrgs.recallOrg(uid, `events[${at}].org`));
      orgs.set(uid, its);
      (events[at] as EventDraft).orgId = its.id;
    }
    const batch = { orgId: org?.id ?? (events[0] as EventDraft).orgId, idempotencyKey };
    return { data: await services.publisher.publish({ events, batch }, [...orgs.values()]) };
  },

  async listEvents({ store, org, query }) {
    requireOrgOfWebhook(org, query);
    const page = {
      orgId: org?.id,
      descending: query.order === "desc",
      types: query.type,
      since: readInstant("created_since", query.created_since),
      before: readInstant("created_before", query.created_before),
      objectType: query.object_type,
      objectId: query.object_id,
      webhookId: query.webhook_id,
      cursor: query.cursor,
      limit: query.limit,
    };
    if (!org) await store.run("raiseFeedFloor");
    return JsonText.ofPage(await store.run("readFeed", page));
  },

  getEvent: async ({ store, org, params }) =>
    new JsonText(feedEventText(await store.run("getEvent", { orgId: org.id, ...params }))),
  listEventDeliveries: ({ services, store, org, params, query }) =>
    services.inFlight.markPage(store.run("listEventDeliveries", { orgId: org.id, ...params, ...query })),

  async createErasure({ store, org, body: { event_ids: eventIds, object }, context }) {
    if ((eventIds === undefined) === (object === undefined))
      throw invalidField("event_ids", "or `object` is required, and not both.");
    if (typeof object?.id === "number" && !Number.isSafeInteger(object.id)) throw inexactNumber("object.id");
    return store.run(
      "startErasure",
      { orgId: org.id, eventIds, object: object && { type: object.type, id: String(object.id) } },
      context(),
    );
  },

  getErasure: ({ store, org, params }) => store.run("getJob", { orgId: org.id, ...params, kinds: ["erasure"] }),
  listRejectedEvents: async ({ store, query }) => JsonText.ofPage(await store.run("listRejectedEvents", { ...query })),
  retryRejectedEvent: ({ store, params, body, context }) =>
    store.run("retryRejectedEvent", { ...params, ...body }, context()),
  discardRejectedEvent: ({ store, params, context }) => store.run("discardRejectedEvent", params.id, context()),
};

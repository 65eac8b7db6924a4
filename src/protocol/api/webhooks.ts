import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { LIMITS } from "../limits.js";
import {
  allOrgsQuery,
  Count,
  EventType,
  Exact,
  IdParams,
  Name,
  Nullable,
  OneOf,
  Page,
  pageQuery,
  Time,
  Warnings,
} from "./common.js";
import { Attention, answerFields } from "./deliveries.js";
import type { Operation } from "./operation.js";
import { SignatureScheme, WebhookSettings } from "./webhook-settings.js";

export const WebhookStatus = OneOf(["active", "paused", "disabled"]);
export const StatusReason = OneOf(["manual", "too_many_failures", "gone", "backlog_too_old"]);

const PublicKey = Nullable(Type.String(), { description: "With `ed25519`: what the receiver verifies with." });
const Secret = Type.String({ maxLength: 1024 });

const webhookFields = {
  id: Type.String(),
  org: Type.String(),
  org_id: Type.Integer(),
  ...WebhookSettings.properties,
  retry_schedule: Nullable(Type.Array(Type.String())),
  signature_scheme: SignatureScheme,
  signature_headers: Type.Array(Type.String(), {
    description: "The headers that the newest secret signs. Some imported secrets cannot sign `webhook-signature`.",
  }),
  public_key: PublicKey,
  previous_secret_expires_at: Nullable(Time, { description: "When the last of the earlier secrets stops signing." }),
  status: WebhookStatus,
  status_reason: Nullable(StatusReason),
  status_since: Time,
  active: Type.Boolean({ description: "False only when disabled." }),
  consecutive_failures: Count,
  backlog: Count,
  exhausted: Type.Integer({ description: "How many of its deliveries have used up their attempts." }),
  attention: Nullable(Attention),
  next_attempt_at: Nullable(Time, { description: "When the next retry is due, if the webhook is active." }),
  last_success_at: Nullable(Time),
  created_at: Time,
  updated_at: Time,
};

export const Webhook = Exact(webhookFields, { title: "Webhook" });

const optionalSettings = Type.Partial(WebhookSettings).properties;

export const WebhookInput = Exact({
  ...optionalSettings,
  url: WebhookSettings.properties.url,
  events: WebhookSettings.properties.events,
  secret: Type.Optional(Secret),
  signature_scheme: Type.Optional(SignatureScheme),
  first_sequence: Type.Optional(Type.Integer({ minimum: 1, maximum: 2 ** 52 })),
});

export const WebhookPatch = Exact({ ...optionalSettings, active: Type.Optional(Type.Boolean()) });
export const TestResult = Exact({ ok: Type.Boolean(), ...answerFields }, { title: "TestResult" });

export type WebhookStatus = Static<typeof WebhookStatus>;
export type StatusReason = Static<typeof StatusReason>;
export type Webhook = Static<typeof Webhook>;
export type WebhookInput = Static<typeof WebhookInput>;
export type WebhookPatch = Static<typeof WebhookPatch>;
export type TestResult = Static<typeof TestResult>;

const FOR_READERS =
  "Without the scope `webhooks:manage`, `url` is only the origin, and settings that may hold a token read as `null`.";

const onWebhook = { access: ACCESS.manageWebhooks, org: "one", params: IdParams } as const;

export const webhookOperations = {
  createWebhook: {
    method: "POST",
    path: "/v1/webhooks",
    summary: "Register a webhook",
    description: "The secret is shown only here.",
    access: ACCESS.manageWebhooks,
    org: "one",
    body: WebhookInput,
    status: 201,
    response: Exact({ ...webhookFields, secret: Type.String(), warnings: Warnings }),
  },
  listWebhooks: {
    method: "GET",
    path: "/v1/webhooks",
    followsAttempts: true,
    summary: "List webhooks",
    description: FOR_READERS,
    access: ACCESS.read,
    org: "one-or-all",
    query: Exact({
      status: Type.Optional(WebhookStatus),
      failing: Type.Optional(Type.Boolean({ description: "Whether the latest attempt failed." })),
      attention: Type.Optional(Type.Boolean({ description: "Whether its `attention` is set." })),
      uid: Type.Optional(Name()),
      search: Type.Optional(
        Type.String({ maxLength: 2048, description: "A part of its host, description or uid, in any letter case." }),
      ),
      ...allOrgsQuery,
      ...pageQuery,
    }),
    status: 200,
    response: Page(Webhook),
  },
  getWebhook: {
    method: "GET",
    path: "/v1/webhooks/{id}",
    followsAttempts: true,
    summary: "Read a webhook",
    description: FOR_READERS,
    ...onWebhook,
    access: ACCESS.read,
    status: 200,
    response: Webhook,
  },
  updateWebhook: {
    method: "PATCH",
    path: "/v1/webhooks/{id}",
    followsAttempts: true,
    summary: "Change a webhook",
    description:
      "`events` and `filter` apply to later events, the rest from the next attempt. A new `url` makes retries due now.",
    ...onWebhook,
    body: WebhookPatch,
    status: 200,
    response: Exact({ ...webhookFields, warnings: Warnings }),
  },
  deleteWebhook: {
    method: "DELETE",
    path: "/v1/webhooks/{id}",
    followsAttempts: true,
    summary: "Delete a webhook",
    ...onWebhook,
    status: 204,
  },
  testWebhook: {
    method: "POST",
    path: "/v1/webhooks/{id}/test",
    summary: "Send a test event now, outside the queue",
    ...onWebhook,
    body: Exact({ type: Type.Optional(EventType), data: Type.Optional(Type.Unknown()) }),
    status: 200,
    response: TestResult,
  },
  pauseWebhook: {
    method: "POST",
    path: "/v1/webhooks/{id}/pause",
    followsAttempts: true,
    summary: "Stop sending, and go on queueing",
    ...onWebhook,
    body: Exact({}),
    status: 200,
    response: Webhook,
  },
  resumeWebhook: {
    method: "POST",
    path: "/v1/webhooks/{id}/resume",
    followsAttempts: true,
    summary: "Send again",
    description:
      "First redelivers what was exhausted since the last success, then the backlog. `skip_backlog` skips both.",
    ...onWebhook,
    body: Exact({ skip_backlog: Type.Optional(Type.Boolean()) }),
    status: 200,
    response: Webhook,
  },
  rotateSecret: {
    method: "POST",
    path: "/v1/webhooks/{id}/rotate-secret",
    followsAttempts: true,
    summary: "Make a new secret",
    description: `Each earlier secret signs too, until its own overlap ends. With ${LIMITS.validSecrets} valid, a rotation gets 409 unless \`overlap_hours\` is 0, which ends them all.`,
    ...onWebhook,
    body: Exact({
      overlap_hours: Type.Optional(Type.Number({ minimum: 0, maximum: 168, description: "By default 24." })),
      secret: Type.Optional(Type.String({ ...Secret, description: "The new secret, if the receiver has it already." })),
      signature_scheme: Type.Optional(SignatureScheme),
    }),
    status: 200,
    response: Exact({
      secret: Type.String(),
      public_key: PublicKey,
      previous_secret_expires_at: Nullable(Time, {
        description: "When the secret that this one replaces stops signing.",
      }),
      warnings: Warnings,
    }),
  },
  revokePreviousSecret: {
    method: "POST",
    path: "/v1/webhooks/{id}/revoke-previous-secret",
    followsAttempts: true,
    summary: "End every earlier secret now",
    ...onWebhook,
    body: Exact({}),
    status: 200,
    response: Webhook,
  },
} as const satisfies Record<string, Operation>;

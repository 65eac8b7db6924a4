import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { Actor, allOrgsQuery, Count, Exact, Instant, Name, Nullable, OneOf, Page, pageQuery, Time } from "./common.js";
import type { Operation } from "./operation.js";

const figures = {
  succeeded: Count,
  failed: Count,
  mean_duration_ms: Nullable(Type.Number()),
  max_duration_ms: Nullable(Type.Number()),
};

export const StatsRange = OneOf(["1h", "24h", "7d", "30d"], { description: "By default `24h`." });

export const Stats = Exact(
  {
    step_seconds: Count,
    totals: Exact(figures),
    buckets: Type.Array(Exact({ at: Time, ...figures }), { description: "Attempts in each step, oldest first." }),
    webhooks: Exact({ active: Count, paused: Count, disabled: Count, failing: Count }),
    backlog: Count,
  },
  { title: "Stats" },
);

export const AuditEntry = Exact(
  {
    id: Type.String(),
    at: Time,
    org: Nullable(Type.String()),
    actor: Actor,
    action: Type.String({ description: "Such as `webhook.updated`, `secret.rotated` or `key.revoked`." }),
    target: Type.String({ description: "The id of what was changed." }),
    target_name: Nullable(Type.String(), { description: "For a key or a console link: its name." }),
    fields: Type.Array(Type.String(), { description: "The names of the changed fields. Values are not kept." }),
  },
  { title: "AuditEntry" },
);

export const Usage = Exact(
  {
    day: Type.String({ format: "date", description: "In UTC." }),
    org: Type.String(),
    org_id: Type.Integer(),
    events: Count,
    deliveries: Count,
  },
  { title: "Usage" },
);

export type Usage = Static<typeof Usage>;
export type StatsRange = Static<typeof StatsRange>;
export type Stats = Static<typeof Stats>;
export type AuditEntry = Static<typeof AuditEntry>;

export const activityOperations = {
  getStats: {
    method: "GET",
    path: "/v1/stats",
    followsAttempts: true,
    summary: "Read figures on attempts and webhooks",
    access: ACCESS.read,
    org: "one-or-all",
    query: Exact({ range: Type.Optional(StatsRange), webhook_id: Type.Optional(Name()), ...allOrgsQuery }),
    status: 200,
    response: Stats,
  },
  listUsage: {
    method: "GET",
    path: "/v1/usage",
    summary: "Count events and deliveries for each org and day",
    description:
      "Exact, for billing. Retries, replays and notices do not count. An operator who names no org gets every org's.",
    access: ACCESS.read,
    org: "optional",
    query: Exact({
      since: Type.Optional(Instant("Its day is the first. By default 30 days are listed.")),
      until: Type.Optional(Instant("Exclusive.")),
      ...allOrgsQuery,
      ...pageQuery,
    }),
    status: 200,
    response: Page(Usage),
  },
  listAuditLog: {
    method: "GET",
    path: "/v1/audit-log",
    summary: "See who changed what, newest first",
    access: ACCESS.manageAccess,
    org: "optional",
    query: Exact({ target: Type.Optional(Name()), ...pageQuery }),
    status: 200,
    response: Page(AuditEntry),
  },
} as const satisfies Record<string, Operation>;

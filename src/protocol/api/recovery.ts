import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { Exact, IdParams, Instant, Job, Nullable } from "./common.js";
import type { Operation } from "./operation.js";

const EXAMPLE = { examples: [{ since: "2026-10-20T08:00:00Z" }] };

export const Recovery = Exact(
  {
    ...Job.properties,
    id: Nullable(Type.String(), { description: "Of the job. `null` in a dry run." }),
    dry_run: Type.Boolean(),
    webhooks: Type.Integer({ description: "How many paused webhooks it resumes." }),
    deliveries: Type.Integer({ description: "How many exhausted deliveries it queues again." }),
  },
  { title: "Recovery" },
);
export type Recovery = Static<typeof Recovery>;

export const recoveryOperations = {
  backfill: {
    method: "POST",
    path: "/v1/webhooks/{id}/backfill",
    summary: "Queue the events that a webhook has missed",
    description:
      "The feed's events that it subscribes to and has no delivery for join the back of its queue, in order. `sequence` is 0 where it already has a later event of the same object or, for an event without one, any later event.",
    access: ACCESS.manageWebhooks,
    followsAttempts: true,
    org: "one",
    params: IdParams,
    body: Exact(
      { since: Instant("The earliest `created_at`, inclusive."), until: Type.Optional(Instant("Exclusive.")) },
      EXAMPLE,
    ),
    status: 202,
    response: Job,
  },
  createRecovery: {
    method: "POST",
    path: "/v1/recoveries",
    summary: "Recover from an outage",
    description: "One job resumes the webhooks that failures paused, and replays what was exhausted in that time.",
    access: ACCESS.manageWebhooks,
    followsAttempts: true,
    org: "optional",
    body: Exact(
      {
        since: Instant("When the outage began."),
        until: Type.Optional(Instant("When it ended. By default now.")),
        all_orgs: Type.Optional(Type.Boolean({ description: "For operators: recover every org." })),
        dry_run: Type.Optional(Type.Boolean({ description: "Only count." })),
      },
      EXAMPLE,
    ),
    status: 202,
    response: Recovery,
  },
} as const satisfies Record<string, Operation>;

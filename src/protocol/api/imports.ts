import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { LIMITS } from "../limits.js";
import { Exact, Name, Nullable, OneOf, Uid, Warnings } from "./common.js";
import type { Operation } from "./operation.js";
import { orgOperations } from "./orgs.js";
import { WebhookInput } from "./webhooks.js";

const ImportedOrg = Exact({ uid: Uid, ...orgOperations.putOrg.body.properties, name: Name() });
export const ImportedWebhook = Exact({
  org: Uid,
  ...WebhookInput.properties,
  uid: Uid,
  active: Type.Optional(Type.Boolean()),
});

const ImportInput = Exact({
  orgs: Type.Optional(Type.Array(ImportedOrg, { maxItems: LIMITS.importItems })),
  webhooks: Type.Optional(Type.Array(ImportedWebhook, { maxItems: LIMITS.importItems })),
  dry_run: Type.Optional(
    Type.Boolean({ description: "Stores nothing, and checks the webhooks as if their orgs were as `orgs` has them." }),
  ),
});

const WebhookOutcome = Exact({
  status: OneOf(["created", "exists", "refused"]),
  id: Type.Optional(Type.String()),
  secret: Type.Optional(Type.String({ description: "Only if it was generated. It is not shown again." })),
  public_key: Type.Optional(Nullable(Type.String())),
  secret_differs: Type.Optional(
    Type.Boolean({ description: "It exists, and its newest secret is not the one given." }),
  ),
  detail: Type.Optional(Type.String({ description: "Why it was refused." })),
  warnings: Warnings,
});

export type ImportInput = Static<typeof ImportInput>;
export type ImportedWebhook = Static<typeof ImportedWebhook>;
export type WebhookOutcome = Static<typeof WebhookOutcome>;

export const importOperations = {
  createMissing: {
    method: "POST",
    path: "/v1/imports",
    summary: "Create the orgs and webhooks that do not exist yet",
    description:
      "What exists, by `uid`, is left as it is. A webhook that is refused holds up no other. The answer's lists are in the order given. The key also needs `webhooks:manage`.",
    access: ACCESS.manageOrgs,
    org: "none",
    body: ImportInput,
    status: 200,
    response: Exact({
      orgs: Type.Array(Exact({ status: OneOf(["created", "exists"]), warnings: Warnings })),
      webhooks: Type.Array(WebhookOutcome),
    }),
  },
} as const satisfies Record<string, Operation>;

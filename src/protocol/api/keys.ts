import { type Static, Type } from "@sinclair/typebox";
import { ACCESS, ROLES, SCOPES } from "../access.js";
import { Actor, Exact, IdParams, Instant, Name, Nullable, OneOf, Page, pageQuery, Time } from "./common.js";
import { DESTINATION_TYPES } from "./destination-settings.js";
import type { Operation } from "./operation.js";
import { Org } from "./orgs.js";
import { WebhookDefaults } from "./webhook-defaults.js";

const Role = OneOf(ROLES);
const Scopes = Type.Array(OneOf(SCOPES), { minItems: 1, maxItems: 20 });

const keyFields = {
  id: Type.String(),
  name: Type.String(),
  role: Role,
  scopes: Scopes,
  org: Nullable(Type.String()),
  created_at: Time,
  created_by: Nullable(Actor, { description: "Who made it, if that is known." }),
  last_used_at: Nullable(Time, { description: "Exact to a minute." }),
  expires_at: Nullable(Time),
};

export const Key = Exact(keyFields, { title: "Key" });

export const Caller = Exact(
  {
    name: Type.String(),
    role: Role,
    scopes: Scopes,
    org: Nullable(Org, { description: "The caller's own org; for an operator, the one named, if any." }),
    expires_at: Nullable(Time),
    allow_keys: Type.Boolean({ description: "False for a session whose link does not let it create keys." }),
    webhook_defaults: WebhookDefaults,
    destinations: Type.Array(OneOf(DESTINATION_TYPES), { description: "The types that the operator has turned on." }),
    mail_enabled: Type.Boolean({ description: "Whether the server can mail notices." }),
  },
  { title: "Caller" },
);

export type Key = Static<typeof Key>;
export type Caller = Static<typeof Caller>;

export const keyOperations = {
  createKey: {
    method: "POST",
    path: "/v1/keys",
    summary: "Create an API key",
    description:
      "The key is shown only here. No key makes a stronger one, or one that outlives it. An operator names the org of an org's key in `Inturn-Org`.",
    access: ACCESS.manageAccess,
    org: "optional",
    body: Exact(
      {
        name: Name(),
        role: Role,
        scopes: Scopes,
        expires_at: Type.Optional(Instant("When it stops working: by default never, or with the key that makes it.")),
      },
      { examples: [{ name: "Reports", role: "viewer", scopes: ["events:read"] }] },
    ),
    status: 201,
    response: Exact({ ...keyFields, key: Type.String() }),
  },
  listKeys: {
    method: "GET",
    path: "/v1/keys",
    summary: "List API keys",
    access: ACCESS.manageAccess,
    org: "optional",
    query: Exact({ role: Type.Optional(Role), ...pageQuery }),
    status: 200,
    response: Page(Key),
  },
  revokeKey: {
    method: "DELETE",
    path: "/v1/keys/{id}",
    summary: "Revoke a key, and the console sessions that came from it",
    access: ACCESS.manageAccess,
    org: "optional",
    params: IdParams,
    status: 204,
  },
  getCaller: {
    method: "GET",
    path: "/v1/me",
    summary: "See what this key or session may do",
    access: ACCESS.anyKey,
    org: "optional",
    status: 200,
    response: Caller,
  },
  createConsoleLink: {
    method: "POST",
    path: "/v1/console-links",
    summary: "Make a single-use link into the console",
    description: "It works for ten minutes. Its token is in the fragment (`/#link=…`), so it reaches no access log.",
    access: ACCESS.manageAccess,
    org: "optional",
    body: Exact({
      role: Type.Optional(
        OneOf(ROLES, { description: "By default `admin`. An operator names its org in `Inturn-Org`." }),
      ),
      name: Type.Optional(Name({ description: "Who it is for, as the audit log will name them." })),
      allow_keys: Type.Optional(
        Type.Boolean({ description: "Lets its session create API keys, which outlive it. By default false." }),
      ),
      theme: Type.Optional(OneOf(["light", "dark"], { description: "By default the reader's own." })),
    }),
    status: 201,
    response: Exact({ url: Type.String(), expires_at: Time }),
  },
  createConsoleSession: {
    method: "POST",
    path: "/v1/console-sessions",
    summary: "Trade a link's token, or a key, for a console session",
    description:
      "The session's token is sent as a bearer key for twelve hours. No cookie is set, so no other site can use it.",
    access: "public",
    org: "none",
    body: Exact({ token: Type.String({ minLength: 1, maxLength: 4096 }) }),
    status: 201,
    response: Exact({ token: Type.String(), org: Nullable(Type.String()), expires_at: Time }),
  },
  endConsoleSessions: {
    method: "DELETE",
    path: "/v1/console-sessions",
    summary: "End one person's console sessions and unused links",
    description: "Keys that they made stay valid. The list of keys says who made each.",
    access: ACCESS.manageAccess,
    org: "one",
    query: Exact({
      name: Name({ description: "The `name` that their links were asked for with.", examples: ["user_1042"] }),
    }),
    status: 204,
  },
  endConsoleSession: {
    method: "DELETE",
    path: "/v1/console-sessions/current",
    summary: "Sign out",
    access: ACCESS.anyKey,
    org: "none",
    status: 204,
  },
} as const satisfies Record<string, Operation>;

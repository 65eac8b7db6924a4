import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { LIMITS } from "../limits.js";
import { EventType, Exact, Nullable, Page, pageQuery } from "./common.js";
import type { Operation } from "./operation.js";

const JsonSchema = Type.Unsafe<Record<string, unknown> | boolean>({ type: ["object", "boolean"] });

export const CatalogEntry = Exact(
  {
    name: Type.String(),
    description: Nullable(Type.String(), { description: "Markdown." }),
    deprecated: Type.Boolean(),
    schema: Nullable(JsonSchema),
    example: Type.Unknown(),
  },
  { title: "EventType" },
);
export type CatalogEntry = Static<typeof CatalogEntry>;

const declarationFields = {
  description: Type.Optional(Nullable(Type.String({ maxLength: 4096 }), { description: "Markdown." })),
  deprecated: Type.Optional(Type.Boolean({ description: "It is still published, but not offered to subscribers." })),
  schema: Type.Optional(
    Nullable(JsonSchema, {
      description: "JSON Schema for `data`, enforced at publish. It is read as 2020-12 unless `$schema` names a draft.",
    }),
  ),
  example: Type.Optional(Type.Unknown()),
};

const NameParams = Exact({ name: EventType });

export const eventTypeOperations = {
  listEventTypes: {
    method: "GET",
    path: "/v1/webhooks/events",
    summary: "List the catalog of event types",
    description: "An org sees the declared types and those published to it. An operator who names no org sees all.",
    access: ACCESS.anyKey,
    org: "optional",
    query: Exact(pageQuery),
    status: 200,
    response: Page(CatalogEntry),
  },
  declareEventType: {
    method: "PUT",
    path: "/v1/event-types/{name}",
    summary: "Declare an event type",
    description: "Replaces the whole declaration.",
    access: ACCESS.declareTypes,
    org: "none",
    params: NameParams,
    body: Exact(declarationFields),
    status: 200,
    response: CatalogEntry,
  },
  declareEventTypes: {
    method: "PUT",
    path: "/v1/event-types",
    bodyBytes: LIMITS.envelopeBytes,
    summary: "Declare several event types, all or none",
    description: "Types that it does not name stay as they are.",
    access: ACCESS.declareTypes,
    org: "none",
    body: Exact({
      types: Type.Array(Exact({ name: EventType, ...declarationFields }), { maxItems: LIMITS.declarationsPerCall }),
    }),
    status: 204,
  },
  deleteEventType: {
    method: "DELETE",
    path: "/v1/event-types/{name}",
    summary: "Remove an event type from every catalog",
    description: "Its events and subscriptions remain. Publishing it again brings it back, undeclared.",
    access: ACCESS.declareTypes,
    org: "none",
    params: NameParams,
    status: 204,
  },
} as const satisfies Record<string, Operation>;

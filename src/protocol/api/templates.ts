import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { FORM_TYPE, TEMPLATE_LIMITS, TEMPLATE_TYPE_SYNTAX } from "../template.js";
import { EventType, Exact, Matching, Name, Nullable } from "./common.js";
import type { Operation } from "./operation.js";

export const TemplateSetting = Exact({
  body: Type.String({
    minLength: 1,
    maxLength: TEMPLATE_LIMITS.templateLength,
    description: "Liquid, over `id`, `type`, `created_at`, `object` and `data`.",
  }),
  content_type: Type.Optional(
    Matching(TEMPLATE_TYPE_SYNTAX, `application/json, a type that ends in +json, or ${FORM_TYPE}`, {
      description: "By default `application/json`.",
    }),
  ),
});

export const TemplatePreview = Exact(
  {
    ok: Type.Boolean(),
    content_type: Type.String(),
    body: Nullable(Type.String()),
    error: Nullable(Type.String(), { description: "Why an attempt would fail." }),
  },
  { title: "TemplatePreview" },
);
export type TemplatePreview = Static<typeof TemplatePreview>;

export const templateOperations = {
  previewTemplate: {
    method: "POST",
    path: "/v1/template-previews",
    summary: "See the body that a template makes of an event",
    description: "Takes the `event_id` of a stored event, or a `type` and `data`. Nothing is sent or stored.",
    access: ACCESS.manageWebhooks,
    org: "one",
    body: Exact(
      {
        template: TemplateSetting,
        event_id: Type.Optional(Name()),
        type: Type.Optional(EventType),
        data: Type.Optional(Type.Unknown()),
      },
      { examples: [{ template: { body: '{"text": "Paid: {{ data.total }}"}' }, data: { total: 42 } }] },
    ),
    status: 200,
    response: TemplatePreview,
  },
} as const satisfies Record<string, Operation>;

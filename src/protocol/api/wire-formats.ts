import { Type } from "@sinclair/typebox";
import { CLOUDEVENT_TYPE } from "../cloudevents.js";
import { Exact, OneOf, Time } from "./common.js";
import { FeedEvent } from "./events.js";

const header = (description: string) => Type.String({ description });
const optional = (description: string) => Type.Optional(header(description));

const signed = {
  "webhook-id": header("The event's id, the same on every attempt."),
  "webhook-timestamp": header("When this attempt was signed, in Unix seconds."),
  "webhook-signature": optional(
    "Standard Webhooks signatures, space-separated. Absent only with an imported secret of another shape.",
  ),
};

const standardHeaders = Type.Object({
  ...signed,
  "X-KB-Signature": optional(
    "`t=<timestamp>,v1=<hex HMAC-SHA256 of timestamp.body>`. `header_prefix` replaces `X-KB`.",
  ),
  "X-KB-Event-Id": optional("The event's id."),
  "X-KB-Event": optional("The event's type."),
  "X-KB-Delivery": optional("The delivery's id."),
  "X-KB-Attempt": optional("1 for the first attempt."),
  "X-KB-Sequence": optional("Counts up by one for each webhook."),
});

const { id, type, created_at, org_id, api_version, object, data } = FeedEvent.properties;

/** What a receiver gets, for the `webhooks` part of the OpenAPI document. */
export const DELIVERY_FORMATS = {
  standard: {
    summary: "A delivery in the standard format",
    headers: standardHeaders,
    body: Exact(
      {
        id,
        type,
        created_at,
        org_id,
        api_version,
        sequence: Type.Integer(),
        object,
        payload: OneOf(["full", "thin"]),
        data: Type.Optional(data),
        test: Type.Boolean(),
      },
      { title: "StandardDelivery" },
    ),
  },
  compact: {
    summary: "A delivery in the compact format",
    headers: Type.Object({
      ...signed,
      "X-CHAMPREP-Signature": optional(
        "`sha256=<hex HMAC-SHA256 of timestamp.body>`. `header_prefix` replaces `X-CHAMPREP`.",
      ),
      "X-CHAMPREP-Timestamp": optional("As `webhook-timestamp`."),
      "X-CHAMPREP-Delivery-Id": optional("The event's id."),
      "X-CHAMPREP-Event": optional("The event's type."),
    }),
    body: Exact(
      { id, type, timestamp: Time, data, test: Type.Optional(Type.Literal(true)) },
      { title: "CompactDelivery" },
    ),
  },
  raw: { summary: "A delivery in the raw format: the body is the event's data", headers: standardHeaders, body: data },
  svix: {
    summary: "A delivery in the svix format: the raw format, with the headers of Svix",
    headers: Type.Object({
      "svix-id": signed["webhook-id"],
      "svix-timestamp": signed["webhook-timestamp"],
      "svix-signature": header(
        "`v1,<base64 HMAC-SHA256 of id.timestamp.body>` for each valid secret, space-separated.",
      ),
      ...standardHeaders.properties,
    }),
    body: data,
  },
  cloudevents: {
    summary: "A delivery as a CloudEvent, in structured mode",
    headers: standardHeaders,
    contentType: CLOUDEVENT_TYPE,
    body: Exact(
      {
        specversion: Type.Literal("1.0"),
        id,
        source: Type.String({ description: "`/orgs/` and the org's uid." }),
        type,
        time: Time,
        subject: Type.Optional(Type.String({ description: "The id of the event's object." })),
        subjecttype: Type.Optional(Type.String({ description: "The type of the event's object." })),
        orgid: org_id,
        apiversion: api_version,
        sequence: Type.String({ description: "16 digits." }),
        test: Type.Optional(Type.Literal(true)),
        payload: Type.Optional(Type.Literal("thin")),
        datacontenttype: Type.Optional(Type.Literal("application/json")),
        data: Type.Optional(data),
      },
      { title: "CloudEventDelivery" },
    ),
  },
};

/** The type of a format's body. */
export const mediaTypeOf = (format: object) =>
  "contentType" in format ? String(format.contentType).replace(/;.*/, "") : "application/json";

export const DELIVERY_ANSWERS = {
  "2XX": { description: "Received." },
  410: { description: "Disables the webhook." },
  default: { description: "Failed: it will be retried. `Retry-After` is honoured on 429 and 503." },
};

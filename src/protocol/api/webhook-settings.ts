import { type Static, Type } from "@sinclair/typebox";
import { LIMITS } from "../limits.js";
import { HMAC_ALGORITHMS, WIRE_FORMATS } from "../wire-settings.js";
import { Exact, Name, Nullable, OneOf, Pattern, Uid } from "./common.js";
import { DestinationSettings, OAuth2Settings, TlsSettings } from "./destination-settings.js";
import { TemplateSetting } from "./templates.js";

export const ORDERINGS = ["strict", "per_object", "none"] as const;
export type Ordering = (typeof ORDERINGS)[number];

export const SignatureScheme = OneOf(["hmac", "ed25519"]);

const legacySignature = Exact({
  header: Name(),
  signed: Name({ description: "What is signed: a template of `{body}`, `{id}` and `{timestamp}`." }),
  value: Name({ description: "The header's value: a template of `{digest}`, `{id}` and `{timestamp}`." }),
  encoding: OneOf(["hex", "base64"]),
  algorithm: Type.Optional(OneOf(HMAC_ALGORITHMS, { description: "By default `sha256`." })),
  key: Type.Optional(
    OneOf(["string", "decoded"], {
      description:
        "What keys the HMAC: the whole secret `string`, as by default, or the bytes `decoded` from its base64.",
    }),
  ),
});

const headerNames = Exact({ id: Type.Optional(Name()), type: Type.Optional(Name()), timestamp: Type.Optional(Name()) });

const batch = Exact({
  max_events: Type.Integer({ minimum: 1, maximum: LIMITS.deliveryBatchEvents }),
  max_bytes: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: LIMITS.deliveryBatchBytes,
      description: "Of the body; by default 1 MiB. A larger event goes alone.",
    }),
  ),
});

/** What a webhook's owner can set, at creation or later. */
export const WebhookSettings = Exact({
  url: Type.String({
    minLength: 1,
    description: `At most ${LIMITS.urlLength} characters. Credentials are redacted when read.`,
  }),
  events: Type.Array(Pattern, { minItems: 1, maxItems: LIMITS.patternsPerWebhook }),
  uid: Nullable(Uid, { description: "Your own name for it, unique in the org. Paths take it in place of the id." }),
  description: Nullable(Type.String({ maxLength: 1024 })),
  payload: OneOf(["full", "thin"]),
  format: OneOf(WIRE_FORMATS),
  template: Nullable(TemplateSetting, { description: "A body of your own, in place of the format's." }),
  header_prefix: Nullable(Name(), { description: "`null` takes the format's default." }),
  ordering: OneOf(ORDERINGS, { description: "A change applies once the earlier backlog has drained." }),
  max_in_flight: Type.Integer({ minimum: 1, maximum: LIMITS.maxInFlight, description: "In the parallel orderings." }),
  batch: Nullable(batch, {
    description: "Sends whatever is waiting in one request, as a JSON array. The receiver must be ready for that.",
  }),
  rate_limit: Nullable(Type.Number({ minimum: 0.001, maximum: 1_000_000 }), { description: "Requests a second." }),
  retry_schedule: Type.Unsafe<string[] | string | null>({
    type: ["array", "string", "null"],
    items: Name(),
    description: 'Pauses between attempts: `["1m", "2h"]` or `"1m,2h"`. `null` takes the server\'s.',
  }),
  filter: Nullable(Type.Unsafe<Record<string, unknown>>({ type: "object", maxProperties: LIMITS.filterConditions }), {
    description: "Dotted paths, each to a value or to `$in`, `$ne`, `$exists`, `$gt`, `$gte`, `$lt` or `$lte`.",
  }),
  headers: Nullable(
    Type.Unsafe<Record<string, string>>({
      type: "object",
      additionalProperties: Type.String({ maxLength: 4096 }),
      maxProperties: 20,
    }),
    { description: "Sent with each attempt. Values read as `[redacted]`; sending that back keeps the stored value." },
  ),
  auth: Nullable(OAuth2Settings, { description: "Signs in to the receiver with OAuth2 client credentials." }),
  tls: Nullable(TlsSettings, { description: "A client certificate or a private authority, for this webhook alone." }),
  destination: DestinationSettings,
  legacy_signature: Type.Unsafe<Static<typeof legacySignature> | false | null>({
    ...legacySignature,
    type: ["object", "boolean", "null"],
    description: "The second signature. `null` takes the format's own, and `false` drops it.",
  }),
  header_names: Nullable(headerNames, {
    description: "Headers that carry the event's id and type, and the timestamp.",
  }),
});
export type WebhookSettings = Static<typeof WebhookSettings>;

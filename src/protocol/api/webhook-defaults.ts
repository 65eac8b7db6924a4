import { type Static, Type } from "@sinclair/typebox";
import { Exact } from "./common.js";
import { SignatureScheme, WebhookSettings } from "./webhook-settings.js";

/** Listed one by one, so that a new setting which holds a credential is refused until someone decides otherwise. */
const shared = Type.Pick(WebhookSettings, [
  "payload",
  "format",
  "template",
  "header_prefix",
  "header_names",
  "legacy_signature",
  "ordering",
  "max_in_flight",
  "rate_limit",
  "retry_schedule",
  "filter",
]);

export const WebhookDefaults = Exact(
  { ...Type.Partial(shared).properties, signature_scheme: Type.Optional(SignatureScheme) },
  { description: "What a new webhook takes for the settings that it leaves out." },
);
export type WebhookDefaults = Static<typeof WebhookDefaults>;

import type { UseFormReturnType } from "@mantine/form";
import type { Webhook, WebhookInput, WebhookPatch } from "../../../src/client/index.js";
import { DEFAULT_HEADER_PREFIX, type LegacySignature } from "../../../src/protocol/wire-settings.js";
import { formatOptionalJson, parseOptionalJson } from "../../ui/json-text.js";
import { parseOptionalNumber } from "../../ui/number-text.js";
import { toConnection, toConnectionValues } from "./connection-values.js";

const BLANK_SIGNATURE: LegacySignature = {
  header: "",
  signed: "{body}",
  value: "sha256={digest}",
  encoding: "hex",
  algorithm: "sha256",
  key: "string",
};

/** What the fields hold at first. They are named as in the API, so that a refusal finds its field. */
export function toValues(webhook: Partial<Webhook | WebhookInput> = {}) {
  const { legacy_signature, header_prefix, format = "standard" } = webhook;
  return {
    url: webhook.url ?? "",
    description: webhook.description ?? "",
    events: webhook.events ?? [],
    filter: formatOptionalJson(webhook.filter),
    ordering: (webhook.ordering ?? "") as Webhook["ordering"] | "",
    max_in_flight: String(webhook.max_in_flight ?? ""),
    batch: { max_events: String(webhook.batch?.max_events ?? ""), max_bytes: String(webhook.batch?.max_bytes ?? "") },
    rate_limit: String(webhook.rate_limit ?? ""),
    retry_schedule: [webhook.retry_schedule ?? []].flat().join(", "),
    format,
    template: {
      body: webhook.template?.body ?? "",
      content_type: webhook.template?.content_type ?? "application/json",
    },
    payload: webhook.payload ?? "full",
    headers: Object.entries(webhook.headers ?? {}).map(([name, value]) => ({ key: name, name, value })),
    ...toConnectionValues(webhook),
    signature_scheme: webhook.signature_scheme ?? "hmac",
    uid: webhook.uid ?? "",
    secret: "",
    first_sequence: "",
    // The API reads a prefix that was never set as the default, which follows the format.
    header_prefix: header_prefix === DEFAULT_HEADER_PREFIX[format] ? "" : (header_prefix ?? ""),
    legacy_mode: legacy_signature ? "custom" : legacy_signature === false ? "none" : "preset",
    legacy_signature: { ...BLANK_SIGNATURE, ...legacy_signature },
    header_names: { id: "", type: "", timestamp: "", ...webhook.header_names },
  };
}

export type Values = ReturnType<typeof toValues>;
export interface FieldsProps {
  form: UseFormReturnType<Values>;
  creating?: boolean;
}

function objectOrNull(entries: [string, string][]) {
  return entries.length > 0 ? Object.fromEntries(entries.map(([name, value]) => [name.trim(), value.trim()])) : null;
}

function toBatch(typed: Values["batch"]) {
  const max_events = parseOptionalNumber(typed.max_events);
  return max_events === undefined ? null : { max_events, max_bytes: parseOptionalNumber(typed.max_bytes) };
}

export const toTemplate = (typed: Values["template"]) => (typed.body.trim() ? typed : null);

function toSettings(values: Values) {
  const { legacy_mode, legacy_signature } = values;
  return {
    url: values.url.trim(),
    description: values.description.trim() || null,
    events: values.events,
    filter: parseOptionalJson<Webhook["filter"]>(values.filter),
    ordering: values.ordering || undefined,
    max_in_flight: parseOptionalNumber(values.max_in_flight),
    batch: toBatch(values.batch),
    rate_limit: parseOptionalNumber(values.rate_limit) ?? null,
    retry_schedule: values.retry_schedule.trim() || null,
    format: values.format,
    template: toTemplate(values.template),
    payload: values.payload,
    headers: objectOrNull(values.headers.filter((row) => row.name || row.value).map((row) => [row.name, row.value])),
    ...toConnection(values),
    uid: values.uid.trim() || null,
    header_prefix: values.header_prefix.trim() || null,
    legacy_signature: legacy_mode === "custom" ? legacy_signature : legacy_mode === "none" ? (false as const) : null,
    header_names: objectOrNull(Object.entries(values.header_names).filter(([, name]) => name.trim())),
  } satisfies WebhookPatch;
}

export function toCreation(values: Values): WebhookInput {
  return {
    ...toSettings(values),
    signature_scheme: values.signature_scheme,
    secret: values.secret.trim() || undefined,
    first_sequence: parseOptionalNumber(values.first_sequence),
  };
}

/** Only what was changed: a URL is read with its password redacted, and someone else may be editing the rest. */
export function toPatch(values: Values, initial: Values): WebhookPatch {
  const before: Record<string, unknown> = toSettings(initial);
  const changed = ([name, value]: [string, unknown]) => JSON.stringify(value) !== JSON.stringify(before[name]);
  return Object.fromEntries(Object.entries(toSettings(values)).filter(changed));
}

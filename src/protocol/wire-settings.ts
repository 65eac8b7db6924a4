import type { Template } from "./template.js";

export const WIRE_FORMATS = ["standard", "compact", "raw", "svix", "cloudevents"] as const;
export const HMAC_ALGORITHMS = ["sha256", "sha1", "sha512"] as const;

/** An HMAC header, described by templates. */
export interface LegacySignature {
  header: string;
  /** What is signed: `{body}`, and optionally `{id}` and `{timestamp}`. */
  signed: string;
  /** The header's value: `{digest}`, and optionally `{id}` and `{timestamp}`. */
  value: string;
  encoding: "hex" | "base64";
  /** By default `sha256`. */
  algorithm?: (typeof HMAC_ALGORITHMS)[number];
  /** What keys it: the whole secret `string`, as by default, or the bytes `decoded` from its base64. */
  key?: "string" | "decoded";
}

export interface HeaderNames {
  id?: string;
  type?: string;
  timestamp?: string;
}

export interface WireSettings {
  format: (typeof WIRE_FORMATS)[number];
  payload: "full" | "thin";
  /** null: the format's default. */
  header_prefix: string | null;
  /** null: the format's preset. false: no such header. */
  legacy_signature: LegacySignature | false | null;
  /** Each name given replaces the format's own for that value. */
  header_names: HeaderNames | null;
  /** It replaces the format's body, and leaves its headers. */
  template?: Template | null;
}

/** What a webhook sends beside the fixed headers: its format's preset, with its own settings laid over it. */
export interface HeaderLayout {
  legacySignature: LegacySignature | false;
  names: HeaderNames & { delivery?: string; attempt?: string; sequence?: string; test?: string };
  svix: boolean;
}

export const DEFAULT_HEADER_PREFIX = {
  standard: "X-KB",
  compact: "X-CHAMPREP",
  raw: "X-KB",
  svix: "X-KB",
  cloudevents: "X-KB",
} as const;

/** How the `webhook-id` of a batch starts. An event's id holds no colon. */
export const BATCH_ID_PREFIX = "batch:";

/** What the `svix` format adds to `raw`. No setting renames these, since Svix's libraries know no other names. */
export const SVIX_HEADERS = { id: "svix-id", timestamp: "svix-timestamp", signature: "svix-signature" } as const;

/** Whether the body is the event's data and nothing else. */
export function isBareFormat(format: WireSettings["format"]): boolean {
  return format === "raw" || format === "svix";
}

/**
 * What stands between the digests of several secrets, or undefined if the value has room for one. There is room in a
 * list that ends as Stripe's does, with `,v1={digest}`, and in the space-separated one of Standard Webhooks.
 */
export function digestSeparator({ value, key }: LegacySignature): string | undefined {
  if (key === "decoded" && value === "v1,{digest}") return " v1,";
  return /,\w+=(?=\{digest\}$)/.exec(value)?.[0];
}

/** Headers that are Inturn's in every format, and those that frame a request or steer its connection. */
const RESERVED_HEADERS = [
  ...["content-type", "user-agent", "webhook-id", "webhook-timestamp", "webhook-signature"],
  ...["host", "content-length", "content-encoding", "transfer-encoding", "te", "trailer", "expect"],
  ...["connection", "keep-alive", "upgrade", "proxy-authorization", "proxy-authenticate", "proxy-connection"],
];

export function isReservedHeader(name: string): boolean {
  return RESERVED_HEADERS.includes(name.toLowerCase());
}

function presetNames({ format, template }: WireSettings, prefix: string): HeaderLayout["names"] {
  const type = `${prefix}-Event`;
  // Such a body has no room to say that it is a test.
  const test = template || isBareFormat(format) ? { test: `${prefix}-Test` } : {};
  if (format === "compact") return { timestamp: `${prefix}-Timestamp`, id: `${prefix}-Delivery-Id`, type, ...test };
  return {
    id: `${prefix}-Event-Id`,
    type,
    delivery: `${prefix}-Delivery`,
    attempt: `${prefix}-Attempt`,
    sequence: `${prefix}-Sequence`,
    ...test,
  };
}

export function headerLayout(settings: WireSettings): HeaderLayout {
  const prefix = settings.header_prefix ?? DEFAULT_HEADER_PREFIX[settings.format];
  return {
    legacySignature: settings.legacy_signature ?? {
      header: `${prefix}-Signature`,
      signed: "{timestamp}.{body}",
      value: settings.format === "compact" ? "sha256={digest}" : "t={timestamp},v1={digest}",
      encoding: "hex",
    },
    names: { ...presetNames(settings, prefix), ...settings.header_names },
    svix: settings.format === "svix",
  };
}

/** The names of a layout's headers, in lower case. */
export function layoutHeaders({ legacySignature, names, svix }: HeaderLayout): string[] {
  const all = [...Object.values(names), legacySignature ? legacySignature.header : undefined];
  if (svix) all.push(...Object.values(SVIX_HEADERS));
  return all.filter((name) => name !== undefined).map((name) => name.toLowerCase());
}

import { decodeAnySecret, decodeSecret } from "./secret-format.js";
import type { SigningKey } from "./secrets.js";
import {
  headerLayout,
  isReservedHeader,
  type LegacySignature,
  layoutHeaders,
  SVIX_HEADERS,
  type WireSettings,
} from "./wire-settings.js";

export interface WireProblem {
  field: string;
  /** A whole message, which names the field and never quotes a header's value. */
  detail: string;
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]{1,128}$/;
const HEADER_VALUE = /^[\t\x20-\x7e]*$/;
const MAX_TEMPLATE_CHARACTERS = 256;
/** Common servers refuse a request whose headers pass 8 to 16 KiB. */
const MAX_CUSTOM_HEADER_BYTES = 8192;

function problem(field: string, complaint: string): WireProblem {
  return { field, detail: `${field} ${complaint}` };
}

function syntaxProblem(field: string, name: string): WireProblem | undefined {
  if (HEADER_NAME.test(name)) return undefined;
  const quoted = JSON.stringify(name.slice(0, 128));
  return problem(field, `has ${quoted}, which is no header name. Use 1 to 128 letters, digits and hyphens.`);
}

/** `sent` lists every header of the webhook in lower case, this one included. */
function nameProblem(field: string, name: string, sent: string[]): WireProblem | undefined {
  if (isReservedHeader(name)) return problem(field, `names ${name}, which is reserved. Choose another header.`);
  if (sent.indexOf(name.toLowerCase()) !== sent.lastIndexOf(name.toLowerCase())) {
    return problem(field, `names ${name}, which this webhook already sends. Choose another header or header_prefix.`);
  }
  return syntaxProblem(field, name);
}

function valueProblem(field: string, value: string): WireProblem | undefined {
  if (HEADER_VALUE.test(value)) return undefined;
  return problem(field, "holds a line break or another character outside printable ASCII. Remove or encode it.");
}

function templateProblem(field: string, template: string, required: string): WireProblem | undefined {
  if (template.length > MAX_TEMPLATE_CHARACTERS) {
    return problem(field, `is longer than ${MAX_TEMPLATE_CHARACTERS} characters. Shorten it.`);
  }
  const placeholders: string[] = template.match(/\{\s*[\w.-]+\s*\}/g) ?? [];
  const unknown = placeholders.find((name) => ![required, "{id}", "{timestamp}"].includes(name));
  if (unknown) return problem(field, `has the unknown placeholder ${unknown}. Use ${required}, {id} or {timestamp}.`);
  return template.split(required).length === 2 ? undefined : problem(field, `must hold ${required} exactly once.`);
}

/** Svix's libraries take `svix-signature` before any other header, so one that they cannot verify breaks them. */
function svixSignatureProblem(field: string, scheme: LegacySignature | false): WireProblem | undefined {
  if (!scheme || scheme.header.toLowerCase() !== SVIX_HEADERS.signature) return undefined;
  const { key, algorithm = "sha256", signed, value, encoding } = scheme;
  const isSvixScheme =
    key === "decoded" &&
    algorithm === "sha256" &&
    signed === "{id}.{timestamp}.{body}" &&
    value === "v1,{digest}" &&
    encoding === "base64";
  if (isSvixScheme) return undefined;
  return problem(
    field,
    'gives a svix-signature that Svix\'s libraries refuse. Leave it out, and set format to "svix".',
  );
}

/** Why deliveries with these settings could not be signed with this key, if they could not. */
export function keyProblem(
  { format, legacy_signature: legacy }: WireSettings,
  key: SigningKey,
): WireProblem | undefined {
  const needsBase64 =
    "needs a secret in base64, with or without whsec_, and this one is not. Give or rotate to one that is.";
  if (format === "svix") return decodeAnySecret(key.secret) ? undefined : problem("format", `svix ${needsBase64}`);
  if (legacy && legacy.key === "decoded" && !decodeAnySecret(key.secret)) {
    return problem("legacy_signature.key", `decoded ${needsBase64}`);
  }
  if (legacy !== false || key.privateKey !== undefined || decodeSecret(key.secret)) return undefined;
  const reason = "this secret is not whsec_ and 24 to 64 bytes, so it signs only that header";
  return problem("legacy_signature", `false would leave deliveries unsigned: ${reason}. Rotate the secret first.`);
}

function* problems(settings: WireSettings, customHeaders: Record<string, string>, key?: SigningKey) {
  const { header_prefix: prefix, legacy_signature: legacy } = settings;
  const layout = headerLayout(settings);
  const ours = layoutHeaders(layout);
  yield svixSignatureProblem(legacy ? "legacy_signature" : "header_prefix", layout.legacySignature);
  if (legacy) {
    yield nameProblem("legacy_signature.header", legacy.header, ours);
    yield templateProblem("legacy_signature.signed", legacy.signed, "{body}");
    yield templateProblem("legacy_signature.value", legacy.value, "{digest}");
    yield valueProblem("legacy_signature.value", legacy.value);
  }
  for (const [role, name] of Object.entries(settings.header_names ?? {})) {
    if (name !== undefined) yield nameProblem(`header_names.${role}`, name, ours);
  }
  if (prefix !== null) {
    yield syntaxProblem("header_prefix", prefix);
    if (prefix.endsWith("-")) yield problem("header_prefix", "ends in a hyphen, and Inturn adds one. Leave it out.");
    const reserved = ours.find(isReservedHeader);
    if (reserved) yield problem("header_prefix", `gives the header ${reserved}, which is reserved. Choose another.`);
  }

  const custom = Object.entries(customHeaders);
  if (custom.flat().join("").length > MAX_CUSTOM_HEADER_BYTES) {
    yield problem("headers", `may hold at most ${MAX_CUSTOM_HEADER_BYTES} bytes in all. Shorten them.`);
  }
  const sent = [...ours, ...custom.map(([name]) => name.toLowerCase())];
  for (const [name, value] of custom) {
    yield nameProblem("headers", name, sent);
    yield valueProblem(`headers.${name}`, value);
  }

  if (key) yield keyProblem(settings, key);
}

/** Finds the first reason why a webhook's requests could not be built, or would be unsigned, with these settings. */
export function wireSettingsProblem(
  settings: WireSettings,
  customHeaders: Record<string, string>,
  key?: SigningKey,
): WireProblem | undefined {
  for (const found of problems(settings, customHeaders, key)) if (found) return found;
  return undefined;
}

import { decodeBase64, ED25519_VERSION, HMAC_VERSION } from "../../protocol/secret-format.js";
import { DEFAULT_HEADER_PREFIX, SVIX_HEADERS } from "../../protocol/wire-settings.js";
import { VerificationError } from "./errors.js";
import { type HeaderSource, readHeader } from "./headers.js";
import type { Bytes, Key } from "./keys.js";

export type Format = "standard" | "legacy" | "compact";

/** What a request's headers say was signed. Nothing in it is checked yet. */
export interface SignedHeaders {
  format: Format;
  id: string | undefined;
  timestamp: string;
  /** HMAC digests: base64 in the standard format, hex in the others. */
  digests: string[];
  /** Ed25519 signatures of the same bytes as the digests (`v1a`), and ones that also cover the webhook's id (`v2a`). */
  ed25519: Bytes[];
  boundEd25519: Bytes[];
}

const DEFAULT_PREFIXES = [DEFAULT_HEADER_PREFIX.standard, DEFAULT_HEADER_PREFIX.compact].map((prefix) =>
  prefix.toLowerCase(),
);
/** Ed25519 as version 1 of Standard Webhooks has it, and Svix sends it. Inturn only verifies these. */
const PLAIN_ED25519_VERSION = "v1a";
/** Each costs a curve operation, and rotations need only a few. */
const MOST_ED25519_SIGNATURES = 16;

function missing(name: string): never {
  throw new VerificationError("missing_header", `The request has no ${name}. Check that no proxy removes headers.`);
}

function valuesTagged(entries: string[], tag: string): string[] {
  return entries.filter((entry) => entry.startsWith(tag)).map((entry) => entry.slice(tag.length));
}

function ed25519Tagged(entries: string[], version: string): Bytes[] {
  return valuesTagged(entries, `${version},`)
    .map(decodeBase64)
    .filter((signature): signature is Bytes => signature?.length === 64)
    .slice(0, MOST_ED25519_SIGNATURES);
}

export const hasEd25519 = ({ ed25519, boundEd25519 }: SignedHeaders) => ed25519.length + boundEd25519.length > 0;

function findStandard(headers: HeaderSource): SignedHeaders | undefined {
  const own = readHeader(headers, "webhook-signature");
  const svix = readHeader(headers, SVIX_HEADERS.signature);
  if (!own && !svix) return undefined;
  const prefix = own ? "webhook" : "svix";
  // Sent together, the two may be signed with different kinds of key. A comma is what joining a repeated header leaves.
  const entries = (own && svix ? `${own} ${svix}` : (own ?? svix ?? "")).split(/,?\s+|,(?=v\w+,)/);
  return {
    format: "standard",
    id: readHeader(headers, `${prefix}-id`) ?? missing(`${prefix}-id`),
    timestamp: readHeader(headers, `${prefix}-timestamp`) ?? missing(`${prefix}-timestamp`),
    digests: valuesTagged(entries, `${HMAC_VERSION},`),
    ed25519: ed25519Tagged(entries, PLAIN_ED25519_VERSION),
    boundEd25519: ed25519Tagged(entries, ED25519_VERSION),
  };
}

function findHex(headers: HeaderSource, ownPrefix: string | undefined, wanted?: Format): SignedHeaders | undefined {
  for (const prefix of ownPrefix ? [ownPrefix.toLowerCase()] : DEFAULT_PREFIXES) {
    const value = readHeader(headers, `${prefix}-signature`);
    if (!value) continue;
    const entries = value.split(/[\s,]+/);
    const format = wanted ?? (value.startsWith("sha256=") ? "compact" : "legacy");
    const timestamp =
      format === "compact"
        ? (readHeader(headers, `${prefix}-timestamp`) ?? missing(`${prefix}-timestamp`))
        : (valuesTagged(entries, "t=")[0] ?? missing(`t= in ${prefix}-signature`));
    const digests = valuesTagged(entries, format === "compact" ? "sha256=" : "v1=").map((hex) => hex.toLowerCase());
    return { format, id: undefined, timestamp, digests, ed25519: [], boundEd25519: [] };
  }
  return undefined;
}

export function readFormat(format: Format, headers: HeaderSource, prefix: string | undefined): SignedHeaders {
  if (format === "standard") return findStandard(headers) ?? missing("webhook-signature");
  const usual = DEFAULT_HEADER_PREFIX[format === "compact" ? "compact" : "standard"];
  return findHex(headers, prefix, format) ?? missing(`${prefix ?? usual}-Signature`);
}

/** The standard format decides, as it also signs the id, unless it is made with a kind of key that we lack. */
export function pickFormat(headers: HeaderSource, prefix: string | undefined, keys: Key[]): SignedHeaders {
  const standard = findStandard(headers);
  const ed25519Only = standard?.digests.length === 0 && hasEd25519(standard);
  // Svix's header is signed with any secret that is base64, whatever its length.
  const signsIt = (key: Key) => key.standard || (key.decoded && readHeader(headers, SVIX_HEADERS.signature));
  if (standard && keys.some((key) => key.publicKey || (signsIt(key) && !ed25519Only))) return standard;
  return (
    findHex(headers, prefix) ??
    standard ??
    missing(`webhook-signature or ${prefix ?? DEFAULT_HEADER_PREFIX.standard}-Signature`)
  );
}

/** What stands before the body in the signed bytes, and how the digest is written. */
export function hmacScheme(format: Format, id: string | undefined, timestamp: string) {
  return format === "standard"
    ? ({ head: `${id}.${timestamp}.`, encoding: "base64", keyPart: "decoded" } as const)
    : ({ head: `${timestamp}.`, encoding: "hex", keyPart: "text" } as const);
}

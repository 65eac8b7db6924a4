import { decodeBase64, ED25519_VERSION, HMAC_VERSION } from "../../protocol/secret-format.js";
import { DEFAULT_HEADER_PREFIX } from "../../protocol/wire-settings.js";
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
  ed25519Signatures: Bytes[];
}

const DEFAULT_PREFIXES = [DEFAULT_HEADER_PREFIX.standard, DEFAULT_HEADER_PREFIX.compact].map((prefix) =>
  prefix.toLowerCase(),
);
/** Each costs a curve operation, and a rotation needs two. */
const MOST_ED25519_SIGNATURES = 16;

function missing(name: string): never {
  throw new VerificationError("missing_header", `The request has no ${name}. Check that no proxy removes headers.`);
}

function valuesTagged(entries: string[], tag: string): string[] {
  return entries.filter((entry) => entry.startsWith(tag)).map((entry) => entry.slice(tag.length));
}

function findStandard(headers: HeaderSource): SignedHeaders | undefined {
  for (const prefix of ["webhook", "svix"]) {
    // A comma before the space is what joining a repeated header leaves.
    const entries = readHeader(headers, `${prefix}-signature`)?.split(/,?\s+|,(?=v\w+,)/);
    if (!entries) continue;
    return {
      format: "standard",
      id: readHeader(headers, `${prefix}-id`) ?? missing(`${prefix}-id`),
      timestamp: readHeader(headers, `${prefix}-timestamp`) ?? missing(`${prefix}-timestamp`),
      digests: valuesTagged(entries, `${HMAC_VERSION},`),
      ed25519Signatures: valuesTagged(entries, `${ED25519_VERSION},`)
        .map(decodeBase64)
        .filter((signature): signature is Bytes => signature?.length === 64)
        .slice(0, MOST_ED25519_SIGNATURES),
    };
  }
  return undefined;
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
    return { format, id: undefined, timestamp, digests, ed25519Signatures: [] };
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
  const ed25519Only = standard?.digests.length === 0 && standard.ed25519Signatures.length > 0;
  if (standard && keys.some((key) => key.publicKey || (key.standard && !ed25519Only))) return standard;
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

import { bodyBytes, bodyJson, bodyText, type RawBody } from "./body.js";
import { andThen, type Cryptography, type Eventually, equalInConstantTime } from "./cryptography.js";
import { bodyAlreadyParsed, VerificationError } from "./errors.js";
import { type Format, hmacScheme, pickFormat, readFormat } from "./formats.js";
import type { HeaderSource } from "./headers.js";
import { type Key, readKeys, type Secrets } from "./keys.js";
import { type Clock, checkTimestamp } from "./timestamp.js";

export interface VerifyOptions extends Clock {
  /** The prefix of the hex formats' headers. By default `X-KB` and `X-CHAMPREP` are both read. */
  prefix?: string | undefined;
  /** The webhook's id (`wh_…`), which Ed25519 signatures cover. Never take it from the request. */
  webhookId?: string | undefined;
}

export interface Verified {
  format: Format;
  /** The signed `webhook-id`. The hex formats sign no id header: take the id from the body. */
  id: string | undefined;
  /** Unix seconds. */
  timestamp: number;
  text(): string;
  json<T = unknown>(): T;
}

/** Gives the verified body or fails; there is no boolean to ignore. */
export type Verify = (
  body: RawBody,
  headers: HeaderSource,
  secrets: Secrets,
  options?: VerifyOptions,
) => Promise<Verified>;

export interface FetchRequest {
  headers: HeaderSource;
  bodyUsed: boolean;
  arrayBuffer(): Promise<ArrayBuffer>;
}

function noMatch(wellFormed: boolean): VerificationError {
  return new VerificationError(
    "no_matching_signature",
    wellFormed
      ? "No signature matches. Check that the secret is this webhook's, and that the body is the raw bytes as received."
      : "The signature header holds no signature of a known version.",
  );
}

export function createVerifier(cryptography: Cryptography) {
  const verifyAs =
    (wanted?: Format): Verify =>
    (body, headers, secrets, options = {}) => {
      const keys = readKeys(secrets, options.webhookId);
      const bytes = bodyBytes(body);
      const signed = wanted ? readFormat(wanted, headers, options.prefix) : pickFormat(headers, options.prefix, keys);
      const { format, id, digests, ed25519Signatures } = signed;
      const timestamp = checkTimestamp(signed.timestamp, options);
      const { head, encoding, keyPart } = hmacScheme(format, id, signed.timestamp);

      function matches({ publicKey, [keyPart]: secret }: Key): Eventually<boolean> {
        if (publicKey && ed25519Signatures.length > 0) {
          return cryptography.verifyEd25519(publicKey, `${options.webhookId}.${head}`, bytes, ed25519Signatures);
        }
        if (!secret) return false;
        return andThen(cryptography.hmac(secret, head, bytes, encoding), (expected) =>
          digests.some((digest) => equalInConstantTime(expected, digest)),
        );
      }

      function tryKey(index: number): Eventually<Verified> {
        const key = keys[index];
        if (!key) throw noMatch(digests.length + ed25519Signatures.length > 0);
        const text = () => bodyText(bytes);
        const json = <T>() => bodyJson(text()) as T;
        return andThen(matches(key), (valid) => (valid ? { format, id, timestamp, text, json } : tryKey(index + 1)));
      }

      return Promise.resolve(tryKey(0));
    };

  const verify = verifyAs();
  return {
    verify,
    verifyStandard: verifyAs("standard"),
    verifyLegacy: verifyAs("legacy"),
    verifyCompact: verifyAs("compact"),
    /** Uses up the request's body, so that the result is the only way to the event. */
    async verifyRequest(request: FetchRequest, secrets: Secrets, options?: VerifyOptions): Promise<Verified> {
      if (request.bodyUsed) throw bodyAlreadyParsed();
      return verify(await request.arrayBuffer(), request.headers, secrets, options);
    },
  };
}

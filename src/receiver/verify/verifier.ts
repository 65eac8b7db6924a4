import { bodyBytes, bodyJson, bodyText, type RawBody } from "./body.js";
import { andThen, type Cryptography, type Eventually, equalInConstantTime } from "./cryptography.js";
import { bodyAlreadyParsed, SetupError, VerificationError } from "./errors.js";
import { type Format, hasEd25519, hmacScheme, pickFormat, readFormat, type SignedHeaders } from "./formats.js";
import type { HeaderSource } from "./headers.js";
import { type Bytes, type Key, readKeys, type Secrets } from "./keys.js";
import { type Clock, checkTimestamp } from "./timestamp.js";

export interface VerifyOptions extends Clock {
  /** The prefix of the hex formats' headers. By default `X-KB` and `X-CHAMPREP` are both read. */
  prefix?: string | undefined;
  /** The webhook's id (`wh_…`), which Inturn's Ed25519 signatures cover. Never take it from the request. */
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

function noMatch(signed: SignedHeaders, keys: Key[], webhookId: string | undefined): Error {
  const hasPublicKey = keys.some((key) => key.publicKey);
  if (hasPublicKey && signed.boundEd25519.length > 0 && !webhookId) {
    return new SetupError(
      "invalid_secret",
      "This Ed25519 signature covers the webhook's id. Give that id (wh_…) together with the public key.",
    );
  }
  const because = (reason: string) => new VerificationError("no_matching_signature", reason);
  if (signed.digests.length === 0) {
    if (!hasEd25519(signed)) return because("The signature header holds no signature of a known version.");
    if (!hasPublicKey) return because("The request is signed with Ed25519. Verify it with the public key (whpk_…).");
  }
  return because(
    "No signature matches. Check that the secret is this webhook's, and that the body is the raw bytes as received.",
  );
}

export function createVerifier(cryptography: Cryptography) {
  const verifyAs =
    (wanted?: Format): Verify =>
    (body, headers, secrets, options = {}) => {
      const keys = readKeys(secrets);
      const bytes = bodyBytes(body);
      const signed = wanted ? readFormat(wanted, headers, options.prefix) : pickFormat(headers, options.prefix, keys);
      const { format, id, digests, ed25519, boundEd25519 } = signed;
      const { webhookId } = options;
      const timestamp = checkTimestamp(signed.timestamp, options);
      const { head, encoding, keyPart } = hmacScheme(format, id, signed.timestamp);

      function matchesPublicKey(publicKey: Bytes): Eventually<boolean> {
        const check = (signedHead: string, signatures: Bytes[], hashed: boolean) =>
          signatures.length > 0 && cryptography.verifyEd25519(publicKey, signedHead, bytes, { signatures, hashed });
        return andThen(
          check(head, ed25519, false),
          (valid) => valid || (!!webhookId && check(`${webhookId}.${head}`, boundEd25519, true)),
        );
      }

      function matches({ publicKey, [keyPart]: secret }: Key): Eventually<boolean> {
        if (publicKey) return matchesPublicKey(publicKey);
        if (!secret) return false;
        return andThen(cryptography.hmac(secret, head, bytes, encoding), (expected) =>
          digests.some((digest) => equalInConstantTime(expected, digest)),
        );
      }

      function tryKey(index: number): Eventually<Verified> {
        const key = keys[index];
        if (!key) throw noMatch(signed, keys, webhookId);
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

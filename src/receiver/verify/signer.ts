import { HMAC_VERSION } from "../../protocol/secret-format.js";
import { DEFAULT_HEADER_PREFIX } from "../../protocol/wire-settings.js";
import { bodyBytes, type RawBody } from "./body.js";
import type { Cryptography } from "./cryptography.js";
import { SetupError } from "./errors.js";
import { type Format, hmacScheme } from "./formats.js";
import { readKeys, type Secrets } from "./keys.js";

export interface SignOptions {
  /** Default `standard`. */
  format?: Format;
  /** The standard format's `webhook-id`. Default: a random one. */
  id?: string;
  /** Unix seconds. Default: now. */
  timestamp?: number;
  prefix?: string;
}

export function createSigner(cryptography: Cryptography) {
  /** Gives the headers that make `body` a valid delivery, for testing a receiver. */
  return async (body: RawBody, secrets: Secrets, options: SignOptions = {}): Promise<Record<string, string>> => {
    const { format = "standard", id = `evt_${crypto.randomUUID().replaceAll("-", "")}` } = options;
    const timestamp = String(options.timestamp ?? Math.floor(Date.now() / 1000));
    const { head, encoding, keyPart } = hmacScheme(format, id, timestamp);
    const digests = await Promise.all(
      readKeys(secrets)
        .filter(({ guessed }) => !guessed)
        .map(({ [keyPart]: secret }) => {
          if (!secret) throw new SetupError("invalid_secret", "The standard format needs a whsec_ secret in base64.");
          return cryptography.hmac(secret, head, bodyBytes(body), encoding);
        }),
    );
    if (format === "standard") {
      const signature = digests.map((digest) => `${HMAC_VERSION},${digest}`).join(" ");
      return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature };
    }
    const prefix = options.prefix ?? DEFAULT_HEADER_PREFIX[format === "compact" ? "compact" : "standard"];
    if (format === "legacy") return { [`${prefix}-Signature`]: `t=${timestamp},v1=${digests.join(",v1=")}` };
    return { [`${prefix}-Signature`]: `sha256=${digests[0]}`, [`${prefix}-Timestamp`]: timestamp };
  };
}

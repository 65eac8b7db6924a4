import { createPrivateKey, createPublicKey, type KeyObject, randomBytes } from "node:crypto";
import {
  decodePrivateKey,
  MIN_SECRET_CHARACTERS,
  PRIVATE_KEY_PREFIX,
  PUBLIC_KEY_PREFIX,
  SECRET_PREFIX,
} from "./secret-format.js";

export type SignatureScheme = "hmac" | "ed25519";

export interface SigningKey {
  /** Keys the legacy header, and `webhook-signature` too unless there is a private key. */
  secret: string;
  privateKey?: string;
}

export interface SigningKeys {
  current: SigningKey;
  /** Newest first. Each signs too until its `expiresAt`, in milliseconds since 1970. */
  previous?: (SigningKey & { expiresAt: number })[];
}

export function stillValid({ previous = [] }: SigningKeys, now: number) {
  return previous.filter(({ expiresAt }) => expiresAt > now);
}

const MAX_SECRET_CHARACTERS = 1024;
/** PKCS #8 for an Ed25519 key is these bytes and then the seed (RFC 8410). */
const PKCS8_HEAD = Buffer.from("302e020100300506032b657004220420", "hex");

export function generateSigningKey(scheme: SignatureScheme, importedSecret?: string): SigningKey {
  const secret = importedSecret?.trim() ?? SECRET_PREFIX + randomBytes(24).toString("base64");
  if (scheme === "hmac") return { secret };
  return { secret, privateKey: PRIVATE_KEY_PREFIX + randomBytes(32).toString("base64") };
}

export function loadPrivateKey(privateKey: string): KeyObject {
  const seed = decodePrivateKey(privateKey);
  if (!seed) throw new Error("A webhook's Ed25519 key is damaged. Rotate its secret to replace it.");
  return createPrivateKey({ key: Buffer.concat([PKCS8_HEAD, seed]), format: "der", type: "pkcs8" });
}

export function publicKeyOf(key: SigningKey): string | null {
  if (key.privateKey === undefined) return null;
  const spki = createPublicKey(loadPrivateKey(key.privateKey)).export({ format: "der", type: "spki" });
  return PUBLIC_KEY_PREFIX + spki.subarray(-32).toString("base64");
}

/** Says why an imported secret is unacceptable, without quoting it. White space around it is ignored. */
export function secretProblem(text: string, { allowShort = false } = {}): string | undefined {
  const secret = text.trim();
  const fewest = allowShort ? 1 : MIN_SECRET_CHARACTERS;
  if (secret.length < fewest || secret.length > MAX_SECRET_CHARACTERS) {
    return `secret must have ${fewest} to ${MAX_SECRET_CHARACTERS} characters. Leave it out to have one generated.`;
  }
  if (/[\p{Cc}\p{Cs}]/u.test(secret)) {
    return "secret holds a line break or another character that is not printable. Copy it again, as one line.";
  }
  if (secret.startsWith(PUBLIC_KEY_PREFIX) || secret.startsWith(PRIVATE_KEY_PREFIX)) {
    return "secret is an Ed25519 key, and those cannot be imported. Give a shared secret, or leave it out.";
  }
  return undefined;
}

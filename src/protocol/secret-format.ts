// The receiver's verifier runs this outside Node too, so it uses web APIs only.

export const SECRET_PREFIX = "whsec_";
export const PUBLIC_KEY_PREFIX = "whpk_";
export const PRIVATE_KEY_PREFIX = "whsk_";
export const MIN_SECRET_CHARACTERS = 16;

/** Tags an entry of `webhook-signature` that is the HMAC-SHA256 of `<id>.<timestamp>.<body>`. */
export const HMAC_VERSION = "v1";
/** Tags an entry that is the Ed25519 signature of the SHA-256 of `<webhook id>.<id>.<timestamp>.<body>`. */
export const ED25519_VERSION = "v2a";

const BASE64 = /^(?:[\w+/-]{4})*(?:[\w+/-]{2}(?:==)?|[\w+/-]{3}=?)?$/;

/** Reads standard or URL-safe base64, padded or not. */
export function decodeBase64(text: string): Uint8Array<ArrayBuffer> | undefined {
  if (!BASE64.test(text)) return undefined;
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (byte) => byte.charCodeAt(0));
}

function decodeKey(text: string, prefix: string, minBytes: number, maxBytes: number) {
  const bytes = text.startsWith(prefix) ? decodeBase64(text.slice(prefix.length)) : undefined;
  return bytes && bytes.length >= minBytes && bytes.length <= maxBytes ? bytes : undefined;
}

/** The HMAC key in a `whsec_` secret of 24 to 64 bytes. Any other secret signs only the legacy header. */
export function decodeSecret(secret: string): Uint8Array<ArrayBuffer> | undefined {
  return decodeKey(secret, SECRET_PREFIX, 24, 64);
}

/** The key that Svix makes of a secret: base64 of any length, with or without `whsec_` before it. */
export function decodeAnySecret(secret: string): Uint8Array<ArrayBuffer> | undefined {
  return decodeKey(secret, secret.startsWith(SECRET_PREFIX) ? SECRET_PREFIX : "", 1, Number.POSITIVE_INFINITY);
}

/** The 32 bytes of a `whpk_` Ed25519 public key. */
export function decodePublicKey(publicKey: string): Uint8Array<ArrayBuffer> | undefined {
  return decodeKey(publicKey, PUBLIC_KEY_PREFIX, 32, 32);
}

/** The 32-byte seed of a `whsk_` Ed25519 private key. */
export function decodePrivateKey(privateKey: string): Uint8Array<ArrayBuffer> | undefined {
  return decodeKey(privateKey, PRIVATE_KEY_PREFIX, 32, 32);
}

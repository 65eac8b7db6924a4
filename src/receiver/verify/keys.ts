import {
  decodeAnySecret,
  decodePublicKey,
  decodeSecret,
  MIN_SECRET_CHARACTERS,
  PRIVATE_KEY_PREFIX,
  PUBLIC_KEY_PREFIX,
} from "../../protocol/secret-format.js";
import { SetupError } from "./errors.js";
import { readSecretList } from "./secret-list.js";

export type Bytes = Uint8Array<ArrayBuffer>;

/** `undefined` is in the type so that `process.env.NAME` fits. It is refused at run time, with the reason. */
export type Secrets = string | undefined | readonly (string | undefined)[];

export interface Key {
  /** Keys the hex formats. A public key has none: anyone could compute such an HMAC. */
  text?: Bytes;
  /** Keys `v1` entries. */
  decoded?: Bytes | undefined;
  /** Every sender signs `webhook-signature` with a secret of this shape. */
  standard?: boolean;
  publicKey?: Bytes;
  /** Another reading of text that may also be one secret as it stands. It verifies, but never signs. */
  guessed?: boolean;
}

const MOST_CACHED_KEYS = 1000;
const cache = new Map<string, Key[]>();

function refuse(reason: string): never {
  throw new SetupError("invalid_secret", reason);
}

function decode(secret: string): Key {
  if (secret.startsWith(PRIVATE_KEY_PREFIX)) {
    refuse(`A secret is a private key. A receiver needs the public key, which starts with ${PUBLIC_KEY_PREFIX}.`);
  }
  if (secret.startsWith(PUBLIC_KEY_PREFIX)) {
    return { publicKey: decodePublicKey(secret) ?? refuse("A public key is not 32 bytes of base64. Copy it again.") };
  }
  if (secret.length < MIN_SECRET_CHARACTERS) {
    refuse(
      `A secret has ${secret.length} characters, and needs ${MIN_SECRET_CHARACTERS} or more. Copy it again, whole; if it is that short, rotate it.`,
    );
  }
  return {
    text: new TextEncoder().encode(secret),
    decoded: decodeAnySecret(secret),
    standard: decodeSecret(secret) !== undefined,
  };
}

function readText(text: unknown): Key[] {
  if (typeof text !== "string") refuse("A secret is not set. Check the environment variable that should hold it.");
  let keys = cache.get(text);
  if (!keys) {
    const { secrets, guesses } = readSecretList(text);
    keys = [...secrets.map(decode), ...guesses.map((guess) => ({ ...decode(guess), guessed: true }))];
    if (cache.size === MOST_CACHED_KEYS) cache.clear();
    cache.set(text, keys);
  }
  return keys;
}

export function readKeys(secrets: Secrets): Key[] {
  const keys = Array.isArray(secrets) ? secrets.flatMap(readText) : readText(secrets);
  if (keys.length === 0) refuse("The list of secrets is empty. Give the webhook's secret.");
  return keys;
}

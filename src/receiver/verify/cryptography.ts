import type { Bytes } from "./keys.js";

export type Eventually<T> = T | Promise<T>;

export interface Ed25519Signatures {
  signatures: Bytes[];
  hashed: boolean;
}

/** All that differs between runtimes. Node answers at once; Web Crypto with a promise. */
export interface Cryptography {
  hmac(key: Bytes, head: string, body: Uint8Array, encoding: "hex" | "base64"): Eventually<string>;
  /** Whether any of the signatures is of `head` and `body`, or with `hashed` of their SHA-256. */
  verifyEd25519(publicKey: Bytes, head: string, body: Uint8Array, signed: Ed25519Signatures): Eventually<boolean>;
}

/** Goes on at once if the value is there, so that on Node a failure is thrown and cannot be left unawaited. */
export function andThen<T, R>(value: Eventually<T>, next: (value: T) => Eventually<R>): Eventually<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Takes the same time wherever the two differ. Web Crypto has no timingSafeEqual. */
export function equalInConstantTime(expected: string, given: string): boolean {
  if (expected.length !== given.length) return false;
  let difference = 0;
  for (let at = 0; at < expected.length; at++) difference |= expected.charCodeAt(at) ^ given.charCodeAt(at);
  return difference === 0;
}

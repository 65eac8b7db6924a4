import { bodyAlreadyParsed, VerificationError } from "./errors.js";

export type RawBody = string | Uint8Array | ArrayBuffer;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true });

export function bodyBytes(body: RawBody): Uint8Array {
  if (typeof body === "string") return encoder.encode(body);
  if (ArrayBuffer.isView(body)) return body;
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw bodyAlreadyParsed();
}

export function bodyText(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw new VerificationError("invalid_body", "The signature is valid, but the body is not UTF-8.");
  }
}

export function bodyJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new VerificationError("invalid_body", "The signature is valid, but the body is not JSON.");
  }
}

// What a receiver sends is stored and shown, so it is made into short text that is safe in any store and terminal.

const LONGEST_LOCATION = 512;
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n\r]/gu;

/** At most `maxBytes` of UTF-8. PostgreSQL's text cannot hold NUL, and JSON takes six bytes for any control byte. */
export function bodyAsText(body: Buffer, maxBytes: number): string {
  const text = body.toString().replace(CONTROL_CHARACTERS, "\ufffd");
  // A replacement character takes three bytes in place of one.
  if (text.length * 3 <= maxBytes || !text.includes("\ufffd")) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** Leaves out the credentials and query of the target, which may be secret. */
export function redirectError(statusCode: number | null, location: string | undefined): string | null {
  if (statusCode === null || statusCode < 300 || statusCode > 399 || !location) return null;
  const address = Buffer.from(location, "latin1")
    .toString()
    .replace(/[?#].*/s, "")
    .replace(/\/\/[^/]*@/, "//")
    .replace(/[^\x21-\x7e]+/g, encodeURIComponent);
  // Cutting it short could leave half of a secret path, which would no longer be recognised and redacted.
  const target = address.length > LONGEST_LOCATION ? "a very long address" : address || "itself, with another query";
  return `The receiver redirects to ${target} (${statusCode}). Redirects are not followed: give the webhook the final URL.`;
}

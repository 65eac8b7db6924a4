// What a receiver sends is stored and shown, so it is made into short text that any store accepts.

const LONGEST_LOCATION = 512;

/**
 * PostgreSQL's text cannot hold NUL. A control byte takes six bytes in JSON, so a body full of them is cut shorter,
 * until it takes at most twice `maxBytes` there, as any real text does.
 */
export function bodyAsText(body: Buffer, maxBytes: number): string {
  for (let length = body.length; ; length >>= 1) {
    const text = body.toString("utf8", 0, length).replaceAll("\0", "\ufffd");
    if (length * 3 <= maxBytes || Buffer.byteLength(JSON.stringify(text)) - 2 <= 2 * maxBytes) return text;
  }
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

/** The fields of an answer that is a JSON object, and none for any other. */
export function jsonFieldsOf(text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}

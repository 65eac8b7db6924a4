// The `traceparent` header of W3C Trace Context.

export interface TraceParent {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

/** Versions after 00 may add fields, and ff is forbidden. Neither id may be all zeros. */
const SYNTAX = /^(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$/;

/** Gives nothing for a malformed value, which the standard says to ignore. */
export function parseTraceparent(text: string | null | undefined): TraceParent | undefined {
  const [, version, traceId, spanId, flags, more] = (text && SYNTAX.exec(text.trim())) || [];
  if (!traceId || !spanId || !flags || (version === "00" && more !== undefined)) return undefined;
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16) };
}

export function formatTraceparent({ traceId, spanId, traceFlags }: TraceParent): string {
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`;
}

/** The value as it is kept with an event. */
export function normalizeTraceparent(text: string | null | undefined): string | undefined {
  const parsed = parseTraceparent(text);
  return parsed && formatTraceparent(parsed);
}

import type { Attempt } from "../../protocol/api/deliveries.js";
import { LIMITS } from "../../protocol/limits.js";
import { formatMillis } from "../../protocol/time.js";

// A delivery's attempts are one JSON text, which for a plain success takes about 25 bytes.

export interface LoggedAttempt {
  number: number;
  at: number;
  statusCode: number | null;
  durationMs: number;
  responseBody: string;
  error: string | null;
  batchSize: number;
  /** Set in place of `responseBody` where another delivery of the batch holds that. */
  responseAt?: ResponsePlace | undefined;
}

export interface ResponsePlace {
  deliveryId: number;
  /** Of the attempt in that delivery's log. */
  number: number;
}

/** Members at the end are left out while they have their usual value. */
type Entry = [
  number: number,
  at: number,
  statusCode: number | null,
  durationMs: number,
  body?: string,
  error?: string | null,
  batchSize?: number,
  responseAt?: [deliveryId: number, number: number],
];

const entriesOf = (log: string | null): Entry[] => (log === null ? [] : JSON.parse(log));

export function withAttempt(
  log: string | null,
  { number, at, statusCode, durationMs, responseBody, error, batchSize, responseAt }: LoggedAttempt,
): string {
  const entry: Entry = [number, at, statusCode, Math.round(durationMs)];
  if (responseAt) entry.push("", error, batchSize, [responseAt.deliveryId, responseAt.number]);
  else if (batchSize > 1) entry.push(responseBody, error, batchSize);
  else if (error !== null) entry.push(responseBody, error);
  else if (responseBody !== "") entry.push(responseBody);
  return log === null ? JSON.stringify([entry]) : boundedText([...entriesOf(log), entry]);
}

const withoutResponse = (entry: Entry) => (entry.length > 4 ? (entry.with(4, "") as Entry) : entry);

/** A receiver chooses what it answers, so a log that has grown too large loses its oldest responses, then attempts. */
function boundedText(entries: Entry[]): string {
  const texts = entries.slice(-LIMITS.loggedAttempts).map((entry) => JSON.stringify(entry));
  let excess = Buffer.byteLength(`[${texts}]`) - LIMITS.logBytes;
  for (const [at, text] of texts.slice(0, -1).entries()) {
    if (excess <= 0) break;
    texts[at] = JSON.stringify(withoutResponse(JSON.parse(text)));
    excess -= Buffer.byteLength(text) - Buffer.byteLength(texts[at]);
  }
  while (excess > 0 && texts.length > 1) excess -= Buffer.byteLength(`${texts.shift()},`);
  return `[${texts}]`;
}

export function hasAttempt(log: string | null, attempt: LoggedAttempt): boolean {
  return entriesOf(log).some(([number, at]) => number === attempt.number && at === attempt.at);
}

export function withoutResponses(log: string | null, which = (_number: number) => true): string | null {
  if (log === null) return null;
  return JSON.stringify(entriesOf(log).map((entry) => (which(entry[0]) ? withoutResponse(entry) : entry)));
}

export function responsesElsewhere(log: string | null): ResponsePlace[] {
  return entriesOf(log).flatMap(({ 7: place }) => (place ? { deliveryId: place[0], number: place[1] } : []));
}

/** Copies into a log the responses that `holder` keeps for it. */
export function withResponsesFrom(log: string | null, holder: { id: number; log: string | null }): string {
  const bodies = new Map(entriesOf(holder.log).map((entry) => [entry[0], entry[4]]));
  const filled = (entry: Entry) => (entry[7]?.[0] === holder.id ? entry.with(4, bodies.get(entry[7][1]) ?? "") : entry);
  return JSON.stringify(entriesOf(log).map(filled));
}

export function showAttempts(log: string | null): Attempt[] {
  return entriesOf(log).map(([number, at, status_code, duration_ms, body = "", error = null, batch_size = 1]) => ({
    number,
    at: formatMillis(at),
    // The log keeps no kind. A failure always has a reason: an error, or a status code outside 2xx.
    ok: error === null && (status_code === null || Math.floor(status_code / 100) === 2),
    batch_size,
    status_code,
    duration_ms,
    error,
    response_body: status_code === null ? null : body,
  }));
}

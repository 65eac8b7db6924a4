// Apart from the recording itself, so that the thread which sends need not load the query builder.

import type { FinishedAttempt, Recording } from "./record.js";

/** Only a first attempt that succeeded is recorded unread. Any other rewrites a log, which grows with each attempt. */
export function weighAttempt({ deliveries, result }: FinishedAttempt): number {
  let weight = result.kind === "delivered" ? result.responseBody.length / 256 : 20;
  for (const { number } of deliveries) weight += 1 + 20 * Math.min(number - 1, 8);
  return weight;
}

export function weighRecording({ attempts }: Recording): number {
  return attempts.reduce((weight, attempt) => weight + weighAttempt(attempt), 4);
}

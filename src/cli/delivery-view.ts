import type { Attempt, Delivery } from "../client/index.js";
import type { Columns } from "./output.js";

export function describeAnswer({ status_code, error }: Pick<Attempt, "status_code" | "error">): string {
  return String(error ?? status_code ?? "delivered");
}

export const deliveryColumns: Columns<Delivery> = {
  ID: (delivery) => delivery.id,
  SEQUENCE: (delivery) => delivery.sequence,
  EVENT: (delivery) => delivery.event_id,
  TYPE: (delivery) => delivery.type,
  STATUS: (delivery) => (delivery.in_flight ? "being sent" : delivery.status),
  ATTEMPTS: ({ attempts }) => attempts.at(-1)?.number ?? 0,
  "NEXT ATTEMPT": (delivery) => delivery.next_attempt_at,
  "LAST ANSWER": ({ attempts }) => attempts.slice(-1).map(describeAnswer),
};

export const deliveryExportColumns = {
  ...Object.fromEntries(
    (
      ["id", "org", "webhook_id", "event_id", "type", "sequence", "status", "created_at", "next_attempt_at"] as const
    ).map((field) => [field, (delivery: Delivery) => delivery[field]]),
  ),
  attempts: ({ attempts }: Delivery) => attempts.at(-1)?.number ?? 0,
  last_attempt_at: ({ attempts }: Delivery) => attempts.at(-1)?.at,
  status_code: ({ attempts }: Delivery) => attempts.at(-1)?.status_code,
  error: ({ attempts }: Delivery) => attempts.at(-1)?.error,
  response_body: ({ attempts }: Delivery) => attempts.at(-1)?.response_body,
};

export const attemptColumns: Columns<Attempt> = {
  ATTEMPT: (attempt) => attempt.number,
  AT: (attempt) => attempt.at,
  BATCH: (attempt) => attempt.batch_size,
  MS: (attempt) => attempt.duration_ms,
  ANSWER: describeAnswer,
  BODY: (attempt) => attempt.response_body || null,
};

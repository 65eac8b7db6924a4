import { SetupError, VerificationError } from "./verify/errors.js";

/** What to send back, in no framework's terms. */
export interface Answer {
  status: number;
  headers: Record<string, string>;
  body: string | null;
}

// There is no 410 here: it would make the sender disable the webhook.
const REFUSALS = {
  incomplete_request: [400, "The connection closed before the whole body had come."],
  method_not_allowed: [405, "Deliveries are sent with POST."],
  too_large: [413, "The body is larger than this receiver's maxBodyBytes."],
  handler_failed: [500, "A handler failed. The receiver's log has the reason."],
  inbox_full: [503, "The inbox holds maxPending unhandled events. Try again later."],
  inbox_unavailable: [503, "The inbox cannot store the event. Try again later."],
  busy: [503, "This event, or an earlier one of its object, is still being handled. Try again later."],
  closing: [503, "The receiver is shutting down. Try again later."],
} as const;

const RETRY_AFTER_SECONDS = "5";

/** `cause` goes to the log, never to the sender. */
export class Refusal extends Error {
  readonly status: number;

  constructor(
    readonly code: keyof typeof REFUSALS,
    cause?: unknown,
  ) {
    super(REFUSALS[code][1], { cause });
    this.status = REFUSALS[code][0];
  }
}

export const accepted = (): Answer => ({ status: 204, headers: {}, body: null });

export function classify(error: unknown): { status: number; code: string; detail: string; cause?: unknown } {
  if (error instanceof Refusal)
    return { status: error.status, code: error.code, detail: error.message, cause: error.cause };
  if (error instanceof VerificationError) return { status: 400, code: error.code, detail: error.message };
  if (error instanceof SetupError) return { status: 500, code: error.code, detail: error.message };
  return { status: 500, code: "internal_error", detail: "The receiver failed. Its log has the reason.", cause: error };
}

export function refused({ status, code, detail }: ReturnType<typeof classify>): Answer {
  const headers: Answer["headers"] = { "content-type": "application/problem+json" };
  if (status === 503) headers["retry-after"] = RETRY_AFTER_SECONDS;
  if (status === 405) headers.allow = "POST";
  return { status, headers, body: JSON.stringify({ status, code, detail }) };
}

import type { ProblemBody } from "../protocol/api/common.js";
import type { ProblemCode } from "../protocol/problem.js";

/** The server's codes, and three for calls that got no answer from Inturn. */
export type ErrorCode = ProblemCode | "connection_failed" | "timeout" | "unexpected_response";

interface Details {
  status?: number;
  problem?: ProblemBody;
  retryAfterMs?: number | undefined;
  outcomeUnknown?: boolean;
  cause?: unknown;
}

const TRANSIENT_CODES: ErrorCode[] = ["connection_failed", "timeout", "idempotency_key_in_use"];
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];

/** A call that failed. Its message names the cause and the remedy. */
export class InturnError extends Error {
  override readonly name = "InturnError";
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;
  /** The body of the server's refusal. */
  readonly problem: ProblemBody | undefined;
  readonly retryAfterMs: number | undefined;
  /** The call may have taken effect all the same. Repeat it under the same idempotency key to be sure. */
  outcomeUnknown: boolean;

  constructor(
    readonly code: ErrorCode,
    message: string,
    details: Details = {},
  ) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.status = details.status;
    this.problem = details.problem;
    this.retryAfterMs = details.retryAfterMs;
    this.outcomeUnknown = details.outcomeUnknown ?? false;
  }

  /** The same call may succeed later. */
  get transient(): boolean {
    return TRANSIENT_CODES.includes(this.code) || TRANSIENT_STATUSES.includes(this.status ?? 0);
  }
}

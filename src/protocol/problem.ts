const STATUS_BY_CODE = {
  unreadable_request: 400,
  org_required: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  org_not_found: 404,
  request_timeout: 408,
  conflict: 409,
  idempotency_key_in_use: 409,
  cursor_expired: 410,
  too_large: 413,
  invalid_field: 422,
  schema_violation: 422,
  address_refused: 422,
  limit_reached: 422,
  idempotency_key_reused: 422,
  rate_limited: 429,
  internal_error: 500,
  overloaded: 503,
  store_unavailable: 503,
} as const;

export type ProblemCode = keyof typeof STATUS_BY_CODE;
export const PROBLEM_CODES = Object.keys(STATUS_BY_CODE) as ProblemCode[];

/** A refusal as plain data, so that it can cross between threads. */
export interface ProblemData {
  code: ProblemCode;
  detail: string;
  field?: string | undefined;
}

/** A refusal that the caller can act on. Its message names the cause and the remedy. */
export class Problem extends Error {
  override readonly name = "Problem";
  readonly status: number;

  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly field?: string,
    options?: ErrorOptions,
  ) {
    super(detail, options);
    this.status = STATUS_BY_CODE[code];
  }

  static from({ code, detail, field }: ProblemData): Problem {
    return new Problem(code, detail, field);
  }

  toData(): ProblemData {
    return { code: this.code, detail: this.message, field: this.field };
  }
}

export function invalidField(field: string, reason: string): Problem {
  return new Problem("invalid_field", `\`${field}\` ${reason}`, field);
}

export function notFound(what: string): Problem {
  return new Problem("not_found", `There is no such ${what}. Check the id, and the org that the call is for.`);
}

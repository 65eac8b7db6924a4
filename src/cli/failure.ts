import { type ErrorCode, InturnError } from "../client/error.js";

/** The server words its remedies for HTTP callers. */
const REMEDIES: Partial<Record<ErrorCode, string>> = {
  org_required: "Here, pass --org UID.",
  unauthorized:
    "Here, set INTURN_API_KEY. Beside the database, `inturn keys create --local` replaces a lost operator key.",
  connection_failed: "INTURN_URL sets the address.",
};

export function describeFailure(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  const remedy = error instanceof InturnError ? REMEDIES[error.code] : undefined;
  return remedy ? `${message} ${remedy}` : message;
}

const ROW_STATUSES = [400, 404, 409, 413, 422];

/** Whether the server refused what one row of a file holds, so that other rows may still pass. */
export function isRowRefusal(error: unknown): error is InturnError {
  return error instanceof InturnError && !error.outcomeUnknown && ROW_STATUSES.includes(error.problem?.status ?? 0);
}

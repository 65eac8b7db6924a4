import { Problem } from "../../protocol/problem.js";

export class LeaseLost extends Error {
  override readonly name = "LeaseLost";
}

export function storeUnavailable(cause: Error): Problem {
  const detail = "The database cannot be reached or written to. Try again shortly, with the same Idempotency-Key.";
  return new Problem("store_unavailable", detail, undefined, { cause });
}

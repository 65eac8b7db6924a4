import { Problem } from "../../protocol/problem.js";

export class LeaseLost extends Error {
  override readonly name = "LeaseLost";
}

export function storeUnavailable(cause: Error): Problem {
  const detail = "The database cannot be reached or written to. Try again shortly, with the same Idempotency-Key.";
  return new Problem("store_unavailable", detail, undefined, { cause });
}

/** Whether a failure lies with the database or this server, and so with no call in particular. */
export function isOutage(error: unknown): boolean {
  return error instanceof LeaseLost || (error instanceof Problem && error.code === "store_unavailable");
}

/**
 * Ends a step that must wait for these orgs, so that the scheduler can set them aside. `locked`: another server or
 * program holds them. `behind`: they have events that must be fanned out or taken in first.
 */
export class OrgsNotReady extends Error {
  constructor(
    readonly reason: "locked" | "behind",
    readonly orgIds: number[],
  ) {
    super(`An org is ${reason}.`);
  }
}

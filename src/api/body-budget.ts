import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { FairPool } from "../fairness/fair-pool.js";
import { NO_ORG, type OrgKey } from "../fairness/turns.js";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import type { Caller } from "../store/access/tokens.js";
import { namedOrg } from "./authorize.js";
import { whenClosed } from "./open-calls.js";

/** A body this small takes less memory than its connection. */
const UNCOUNTED_BYTES = 16 * 1024;
/** For operators: a full batch for one org, and room beside it for the others. */
const OPERATOR_BYTES = LIMITS.batchBytes + 12 * LIMITS.eventBytes;
const ORG_BYTES = { all: 32 * LIMITS.eventBytes, perOrg: 4 * LIMITS.eventBytes };
const LONGEST_WAIT_MS = 3000;

const overloaded = () => new Problem("overloaded", "Too many large requests are under way. Try again shortly.");

/** Bounds the bytes of requests that are being read or served. Orgs' own keys never take what publishing needs. */
export class BodyBudget {
  readonly #ofOperators = new FairPool(OPERATOR_BYTES);
  readonly #ofOrgs = new FairPool(ORG_BYTES.all, ORG_BYTES.perOrg);

  /** Gives a promise only for a body that is counted. */
  admit(
    caller: Caller,
    headers: IncomingHttpHeaders,
    limit: number,
    response: ServerResponse,
  ): Promise<void> | undefined {
    const declared = Number(headers["content-length"] ?? 0);
    // A body past its limit is refused without being read.
    const isCounted = headers["transfer-encoding"] || (declared > UNCOUNTED_BYTES && declared <= limit);
    if (!isCounted) return undefined;
    if (caller.org) return count(this.#ofOrgs, caller.org.id, declared, response);
    return count(this.#ofOperators, namedOrg(headers) ?? NO_ORG, declared, response);
  }
}

async function count(pool: FairPool, org: OrgKey, declared: number, response: ServerResponse): Promise<void> {
  // A body that waits is not read, so it takes the client's memory and not the server's.
  if (declared > 0 && !pool.tryAcquire(org, declared))
    await pool.acquire(org, declared, AbortSignal.timeout(LONGEST_WAIT_MS))?.catch(() => Promise.reject(overloaded()));

  let taken = declared;
  const request = response.req;
  const countChunk = (chunk: Buffer) => {
    if (pool.tryAcquire(org, chunk.length)) taken += chunk.length;
    // The body's reader, unless it has given up already, takes this as its own failure and answers with it.
    else if (request.off("data", countChunk).listenerCount("error") > 0) request.emit("error", overloaded());
  };
  // A body of unknown length is counted as it comes. Listening before its reader does would make it flow too soon.
  const listen = () => response.writableEnded || request.on("data", countChunk);
  if (declared === 0) request.once("resume", listen);
  whenClosed(response, () => {
    request.off("resume", listen).off("data", countChunk);
    pool.release(org, taken);
  });
}

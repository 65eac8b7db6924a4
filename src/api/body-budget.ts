import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import type { Caller } from "../store/access/tokens.js";

/** A body this small takes less memory than its connection. */
const UNCOUNTED_BYTES = 16 * 1024;
const OPERATOR_BYTES = 3 * LIMITS.batchBytes;
const ORG_BYTES = 4 * LIMITS.eventBytes;

/** Bounds the bytes of requests that are being read or served. Each org has its own share, apart from publishers. */
export class BodyBudget {
  readonly #used = new Map<number, number>();

  admit(caller: Caller, headers: IncomingHttpHeaders, limit: number, response: ServerResponse): void {
    // A body of unknown length is counted as a good part of what it may be.
    const bytes = headers["transfer-encoding"] ? limit / 4 : Number(headers["content-length"] ?? 0);
    // A body past its limit is refused without being read.
    if (bytes <= UNCOUNTED_BYTES || bytes > limit || response.destroyed) return;
    const owner = caller.org?.id ?? 0;
    const used = (this.#used.get(owner) ?? 0) + bytes;
    if (used > (caller.org ? ORG_BYTES : OPERATOR_BYTES)) {
      throw new Problem("overloaded", "Too many large requests are under way. Try again shortly.");
    }
    this.#used.set(owner, used);
    response.once("close", () => {
      const left = (this.#used.get(owner) ?? 0) - bytes;
      if (left > 0) this.#used.set(owner, left);
      else this.#used.delete(owner);
    });
  }
}

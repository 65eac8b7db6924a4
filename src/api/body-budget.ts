import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import type { Caller } from "../store/access/tokens.js";

/** A body this small takes less memory than its connection. */
const UNCOUNTED_BYTES = 16 * 1024;
const OPERATOR_BYTES = 2 * LIMITS.batchBytes;
const ORG_BYTES = 4 * LIMITS.eventBytes;

const overloaded = () => new Problem("overloaded", "Too many large requests are under way. Try again shortly.");

/** Bounds the bytes of requests that are being read or served. Each org has its own share, apart from publishers. */
export class BodyBudget {
  readonly #used = new Map<number, number>();

  admit(caller: Caller, headers: IncomingHttpHeaders, limit: number, response: ServerResponse): void {
    const declared = Number(headers["content-length"] ?? 0);
    // A body past its limit is refused without being read.
    const isCounted = headers["transfer-encoding"] || (declared > UNCOUNTED_BYTES && declared <= limit);
    if (!isCounted || response.destroyed) return;

    const owner = caller.org?.id ?? 0;
    let taken = 0;
    const take = (bytes: number) => {
      const used = (this.#used.get(owner) ?? 0) + bytes;
      if (used > (caller.org ? ORG_BYTES : OPERATOR_BYTES)) return false;
      this.#used.set(owner, used);
      taken += bytes;
      return true;
    };
    if (!take(declared)) throw overloaded();

    const request = response.req;
    const count = (chunk: Buffer) => {
      if (take(chunk.length)) return;
      request.off("data", count);
      // The body's reader, unless it has given up already, takes this as its own failure and answers with it.
      if (request.listenerCount("error") > 0) request.emit("error", overloaded());
    };
    // A body of unknown length is counted as it comes. Listening before its reader does would make it flow too soon.
    if (declared === 0) request.once("resume", () => response.writableEnded || request.on("data", count));
    response.once("close", () => {
      request.off("data", count);
      const left = (this.#used.get(owner) ?? 0) - taken;
      if (left > 0) this.#used.set(owner, left);
      else this.#used.delete(owner);
    });
  }
}

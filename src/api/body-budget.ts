import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import type { Caller } from "../store/access/tokens.js";

/** A body this small takes less memory than its connection. */
const UNCOUNTED_BYTES = 16 * 1024;
const OPERATOR_BYTES = LIMITS.batchBytes + 2 * LIMITS.eventBytes;
const ORG_BYTES = 4 * LIMITS.eventBytes;
const LONGEST_WAIT_MS = 3000;
const MOST_WAITING = 256;

const overloaded = () => new Problem("overloaded", "Too many large requests are under way. Try again shortly.");

/** The bytes that one org, or all operators, may have under way. */
class Share {
  readonly #waiting = new Set<{ bytes: number; admit(): void }>();
  #used = 0;

  constructor(private readonly capacity: number) {}

  get isUnused(): boolean {
    return this.#used === 0 && this.#waiting.size === 0;
  }

  take(bytes: number): boolean {
    if (this.#used + bytes > this.capacity) return false;
    this.#used += bytes;
    return true;
  }

  /** A body that waits is not read, so it takes the client's memory and not the server's. */
  async takeInTurn(bytes: number): Promise<void> {
    if (this.#waiting.size === 0 && this.take(bytes)) return;
    if (this.#waiting.size >= MOST_WAITING) throw overloaded();
    await new Promise<void>((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiting.delete(waiter);
        this.give(0);
        reject(overloaded());
      }, LONGEST_WAIT_MS);
      const waiter = { bytes, admit: () => resolve(clearTimeout(timer)) };
      this.#waiting.add(waiter);
    });
  }

  give(bytes: number): void {
    this.#used -= bytes;
    for (const waiter of this.#waiting) {
      if (!this.take(waiter.bytes)) return;
      this.#waiting.delete(waiter);
      waiter.admit();
    }
  }
}

/** Bounds the bytes of requests that are being read or served. Each org has its own share, apart from publishers. */
export class BodyBudget {
  readonly #shares = new Map<number, Share>();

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
    return isCounted ? this.#count(caller, declared, response) : undefined;
  }

  async #count(caller: Caller, declared: number, response: ServerResponse): Promise<void> {
    const owner = caller.org?.id ?? 0;
    const share = this.#shares.get(owner) ?? new Share(caller.org ? ORG_BYTES : OPERATOR_BYTES);
    this.#shares.set(owner, share);
    await share.takeInTurn(declared);

    let taken = declared;
    const request = response.req;
    const count = (chunk: Buffer) => {
      if (share.take(chunk.length)) taken += chunk.length;
      // The body's reader, unless it has given up already, takes this as its own failure and answers with it.
      else if (request.off("data", count).listenerCount("error") > 0) request.emit("error", overloaded());
    };
    const release = () => {
      request.off("data", count);
      share.give(taken);
      if (share.isUnused && this.#shares.get(owner) === share) this.#shares.delete(owner);
    };
    if (response.destroyed || request.socket.destroyed) return release();
    // A body of unknown length is counted as it comes. Listening before its reader does would make it flow too soon.
    if (declared === 0) request.once("resume", () => response.writableEnded || request.on("data", count));
    response.once("close", release);
  }
}

import type { ServerResponse } from "node:http";
import { FairPool } from "../fairness/fair-pool.js";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";

/** An answer stays in memory until its caller has taken it, so an org's reads go only a few at a time. */
const READS_PER_ORG = 3;
const UNSENT_BYTES = 16 * LIMITS.pageBytes;
/** An answer this small is soon in the system's hands. */
const UNCOUNTED_BYTES = 64 * 1024;
const STALLED_MS = 30_000;
/** Of counted answers, for all orgs together. The system takes megabytes for a caller who never reads them. */
const BYTES_PER_MS = (12 * 1024 * 1024) / 1000;

/** Runs an action once the answer is sent or its caller has gone, which may be the case already. */
export function whenClosed(response: ServerResponse, action: () => void): void {
  if (response.destroyed || response.req.socket.destroyed) action();
  else response.once("close", action);
}

/** Aborts when the caller goes away unanswered. */
export function signalOf(response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  whenClosed(response, () => {
    if (!response.writableEnded) controller.abort(new Problem("request_timeout", "The caller has gone."));
  });
  return controller.signal;
}

/** Bounds what the calls that are made with orgs' own keys hold of the server, until their answers have been sent. */
export class OpenCalls {
  readonly #countOfOrg = new Map<number, number>();
  readonly #reads = new FairPool(Number.MAX_SAFE_INTEGER, READS_PER_ORG);
  /** Oldest first. */
  readonly #unsent = new Map<ServerResponse, number>();
  #unsentBytes = 0;
  /** When the counted answers so far will have had their time, by `performance.now()`. */
  #paidAt = 0;
  /** Until when a read keeps its org's turn, though it has been answered. */
  readonly #heldUntil = new WeakMap<ServerResponse, number>();

  admit(orgId: number, response: ServerResponse): void {
    const count = this.#countOfOrg.get(orgId) ?? 0;
    if (count >= LIMITS.waitingCalls)
      throw new Problem("rate_limited", `An org may have ${LIMITS.waitingCalls} calls waiting. Try again in a second.`);
    this.#count(orgId, 1);
    whenClosed(response, () => this.#count(orgId, -1));
  }

  /** A change goes on after its caller has hung up, and holds its body meanwhile. So it counts until it has ended. */
  countUntilEnded(orgId: number, response: ServerResponse, change: Promise<unknown>): void {
    const release = () => this.#count(orgId, -1);
    whenClosed(response, () => {
      this.#count(orgId, 1);
      change.then(release, release);
    });
  }

  async takeTurnToRead(orgId: number, response: ServerResponse, signal: AbortSignal): Promise<void> {
    await this.#reads.acquire(orgId, 1, signal);
    const release = () => this.#reads.release(orgId, 1);
    whenClosed(response, () => {
      const restMs = (this.#heldUntil.get(response) ?? 0) - performance.now();
      if (restMs > 0) setTimeout(release, restMs).unref();
      else release();
    });
  }

  /** Large answers are paced. Callers that leave them untaken lose them: after a while, or sooner if memory runs short. */
  countAnswer(response: ServerResponse, bytes: number): void {
    if (bytes <= UNCOUNTED_BYTES) return;
    this.#paidAt = Math.max(this.#paidAt, performance.now()) + bytes / BYTES_PER_MS;
    this.#heldUntil.set(response, this.#paidAt);
    this.#unsent.set(response, bytes);
    this.#unsentBytes += bytes;
    const timer = setTimeout(() => response.destroy(), STALLED_MS);
    whenClosed(response, () => {
      clearTimeout(timer);
      this.#forget(response);
    });
    for (const oldest of this.#unsent.keys()) {
      if (this.#unsentBytes <= UNSENT_BYTES) break;
      this.#forget(oldest);
      // Its org waits out the time that it had, or it would only ask for the next one sooner.
      this.#heldUntil.set(oldest, performance.now() + STALLED_MS);
      oldest.destroy();
    }
  }

  #count(orgId: number, by: 1 | -1): void {
    const count = (this.#countOfOrg.get(orgId) ?? 0) + by;
    if (count > 0) this.#countOfOrg.set(orgId, count);
    else this.#countOfOrg.delete(orgId);
  }

  #forget(response: ServerResponse): void {
    this.#unsentBytes -= this.#unsent.get(response) ?? 0;
    this.#unsent.delete(response);
  }
}

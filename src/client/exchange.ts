import type { ProblemBody } from "../protocol/api/common.js";
import { parseRetryAfter } from "../protocol/retry-after.js";
import { InturnError } from "./error.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface Exchange {
  url: URL;
  init: RequestInit;
  timeoutMs: number;
  signal: AbortSignal | undefined;
  parse: (text: string) => unknown;
}

/** With these, no byte of the request left this machine. */
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

function connectionFailure(url: URL, error: unknown): InturnError {
  const { message, code = "" } = ((error as Error).cause ?? error) as { message?: string; code?: string };
  const advice = "Check the address, and that Inturn is running.";
  return new InturnError("connection_failed", `No answer from ${url.origin} (${code || message}). ${advice}`, {
    cause: error,
    outcomeUnknown: !NEVER_CONNECTED.includes(code),
  });
}

function readAnswer({ url, parse }: Exchange, response: Response, text: string): unknown {
  const { status, headers } = response;
  const type = headers.get("content-type") ?? "";
  const retryAfterMs = parseRetryAfter(headers.get("retry-after") ?? undefined, Date.now());
  if (status === 204) return undefined;
  if (response.ok && type.startsWith("application/json")) return parse(text);
  const problem: ProblemBody | undefined = type.startsWith("application/problem+json") ? JSON.parse(text) : undefined;
  if (problem?.code) {
    const outcomeUnknown = ["internal_error", "store_unavailable", "idempotency_key_in_use"].includes(problem.code);
    throw new InturnError(problem.code, problem.detail, { status, problem, retryAfterMs, outcomeUnknown });
  }
  const location = headers.get("location");
  const advice = location ? `It redirects to ${location}: use that address.` : "Check the address, and any proxy.";
  const message = `${url.origin}${url.pathname} answered ${status}, but not as Inturn does. ${advice}`;
  throw new InturnError("unexpected_response", message, { status, retryAfterMs, outcomeUnknown: status >= 500 });
}

/** Makes one request. Gives its parsed answer, or throws an `InturnError` or the reason of the caller's signal. */
export async function exchange(fetch: Fetch, request: Exchange): Promise<unknown> {
  const { url, init, timeoutMs, signal } = request;
  signal?.throwIfAborted();
  // AbortSignal.any would leak on Node 20 for as long as the caller's signal lives.
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  try {
    // A followed redirect would turn a POST into a GET.
    const response = await fetch(url.href, { ...init, redirect: "manual", signal: controller.signal });
    return readAnswer(request, response, await response.text());
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof InturnError) throw error;
    if (!controller.signal.aborted) throw connectionFailure(url, error);
    throw new InturnError("timeout", `No answer from ${url.origin} within ${timeoutMs} ms.`, { outcomeUnknown: true });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

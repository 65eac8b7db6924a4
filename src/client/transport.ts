import type { BodyOf, ParamsOf, QueryOf, ResponseOf } from "../protocol/api/operation.js";
import type { OperationName, Operations } from "../protocol/api/operations.js";
import { InturnError } from "./error.js";
import { exchange, type Fetch } from "./exchange.js";
import { ROUTES } from "./routes.js";
import { pauseAfter, wait } from "./wait.js";

export type Query<N extends OperationName> = NonNullable<QueryOf<Operations[N]>>;
export type Body<N extends OperationName> = BodyOf<Operations[N]>;
export type Answer<N extends OperationName> = ResponseOf<Operations[N]>;

interface Patience {
  /** How long each try may take. By default 30,000. */
  timeoutMs?: number;
  /** How often a call is repeated after a transient failure. By default 4. */
  retries?: number;
}

export interface ClientOptions extends Patience {
  /** Where the server is, with its base path if it has one. */
  url: string | URL;
  /** An API key or a console session's token. Only `console.createSession` works without. */
  apiKey?: string | undefined;
  /** The uid of the org that an operator's calls are for. */
  org?: string | undefined;
  fetch?: Fetch;
}

export interface CallOptions extends Patience {
  signal?: AbortSignal | undefined;
  /** For a POST. By default a random one, which covers the client's own retries but not yours. */
  idempotencyKey?: string | undefined;
  /** For a publish: the W3C trace context that its attempts become spans of. */
  traceparent?: string | undefined;
}

interface Parts<N extends OperationName> {
  params?: ParamsOf<Operations[N]>;
  query?: Query<N> | undefined;
  /** A string is JSON text. */
  body?: Body<N> | string;
  parse?: (text: string) => unknown;
}

export type Call = <N extends OperationName>(name: N, parts: Parts<N>, options?: CallOptions) => Promise<Answer<N>>;

/** A server that asks for more patience than this gets its refusal passed on to the caller. */
const LONGEST_RETRY_AFTER_MS = 60_000;

function baseUrl(url: string | URL): string {
  const base = URL.canParse(String(url)) ? new URL(url) : undefined;
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
    throw new TypeError("Inturn's address must be an http or https URL with no password, like http://127.0.0.1:7117.");
  }
  return base.origin + base.pathname.replace(/\/+$/, "");
}

/** The error that `Headers` throws would quote the value, which may be a key. */
function headerValue(what: string, value: string): string {
  if (/^[ -~]+$/.test(value.trim())) return value.trim();
  throw new TypeError(`${what} must be one line of printable ASCII, and not empty.`);
}

function requestUrl(base: string, path: string, params: Record<string, unknown> = {}, query: object = {}): URL {
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(params[name] ?? "");
    // A URL drops such a segment, and the call would reach another route.
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`"${value}" is not a valid ${name}.`);
    return encodeURIComponent(value);
  });
  const url = new URL(base + filled);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== undefined) url.searchParams.append(name, String(value));
  }
  return url;
}

/** `crypto.randomUUID` is missing on pages served over plain http. */
function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16).padStart(8, "0")).join("");
}

/** Every call is safe to repeat: a POST by its idempotency key, and the other methods by what they mean. */
async function withRetries<T>(attempt: () => Promise<T>, retries: number, signal?: AbortSignal): Promise<T> {
  let outcomeUnknown = false;
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof InturnError)) throw error;
      outcomeUnknown ||= error.outcomeUnknown;
      error.outcomeUnknown = outcomeUnknown;
      if (!error.transient || failures >= retries || (error.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) throw error;
      await wait(pauseAfter(error, failures), signal);
    }
  }
}

export function createCall(client: ClientOptions): Call {
  const base = baseUrl(client.url);
  const common: Record<string, string> = {};
  if (client.apiKey) common.authorization = `Bearer ${headerValue("The API key", client.apiKey)}`;
  if (client.org !== undefined) common["inturn-org"] = headerValue("The org's uid", client.org);

  return async <N extends OperationName>(name: N, parts: Parts<N>, options: CallOptions = {}) => {
    const { signal, timeoutMs = client.timeoutMs ?? 30_000, retries = client.retries ?? 4 } = options;
    const [method, path] = ROUTES[name];
    const url = requestUrl(base, path, parts.params, parts.query);
    const body = typeof parts.body === "string" ? parts.body : JSON.stringify(parts.body);
    const headers = { ...common };
    if (body !== undefined) headers["content-type"] = "application/json";
    if (options.traceparent) headers.traceparent = headerValue("A traceparent", options.traceparent);
    if (method === "POST") {
      headers["idempotency-key"] = headerValue("An idempotency key", options.idempotencyKey ?? randomKey());
    }
    const request = { url, init: { method, headers, body }, timeoutMs, signal, parse: parts.parse ?? JSON.parse };
    return (await withRetries(() => exchange(client.fetch ?? fetch, request), retries, signal)) as Answer<N>;
  };
}

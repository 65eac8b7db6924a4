import type { Dispatcher } from "undici";
import type { WireRequest } from "../../../protocol/wire.js";
import type { Connector, Progress, Target } from "../../network/connector.js";
import { explain, isConnectionClosed, SendError } from "../../network/send-errors.js";
import type { Connection, ConnectionPool } from "./connection-pool.js";

export interface Answer {
  statusCode: number | null;
  /** Why there is no status code. */
  error: string | null;
  /** The first 4 KiB, as text that any store accepts. */
  responseBody: string;
  /** Read only from answers that are not 2xx. */
  retryAfter: string | undefined;
  durationMs: number;
  /** Inturn's own trouble, which is not counted against the webhook. */
  ownFault: boolean;
}

export interface ExchangeContext {
  connector: Connector;
  pool: ConnectionPool;
  timeoutMs: number;
  inFlight: Set<Exchange>;
}

const KEPT_BYTES = 4096;
/** A response is read this far, and for this long, only so that its connection can be used again. */
const MAX_BODY_BYTES = 64 * 1024;
const MAX_BODY_MS = 1000;

const AWAITED: Record<Progress["stage"], string> = {
  lookup: "the host name to resolve",
  proxy: "the sender's outgoing proxy",
  connect: "the connection to open",
  handshake: "the TLS handshake",
  answer: "an answer",
};

function findRetryAfter(headers: Buffer[]): string | undefined {
  const at = headers.findIndex((name, index) => index % 2 === 0 && name.toString().toLowerCase() === "retry-after");
  return at === -1 ? undefined : headers[at + 1]?.toString();
}

/** One POST, from look-up to answer. It uses undici's raw callbacks, which spare it the parsing of headers. */
export class Exchange implements Dispatcher.DispatchHandler, Progress {
  stage: Progress["stage"] = "answer";
  readonly #context: ExchangeContext;
  readonly #target: Target;
  readonly #request: WireRequest;
  readonly #startedAt = performance.now();
  /** Unset once the answer is given. */
  #resolve: ((answer: Answer) => void) | undefined;
  #timer: NodeJS.Timeout;
  #opening: AbortController | undefined;
  #connection: Connection | undefined;
  #mayResend = false;
  #statusCode: number | null = null;
  #retryAfter: string | undefined;
  #kept: Buffer | undefined;
  #bodyBytes = 0;

  constructor(context: ExchangeContext, target: Target, request: WireRequest, resolve: (answer: Answer) => void) {
    this.#context = context;
    this.#target = target;
    this.#request = request;
    this.#resolve = resolve;
    this.#timer = setTimeout(Exchange.#reachDeadline, context.timeoutMs, this);
  }

  /**
   * A timer that fires late shows that this process was stalled, and the answer may be waiting unread. That is not
   * the receiver's fault, so it gets that time back, and the sockets are read before it is judged.
   */
  static #reachDeadline(exchange: Exchange): void {
    const lateMs = performance.now() - exchange.#startedAt - exchange.#context.timeoutMs;
    const graceMs = Math.max(1, Math.min(lateMs, exchange.#context.timeoutMs));
    setImmediate(() => {
      if (exchange.#resolve && exchange.#statusCode === null)
        exchange.#timer = setTimeout(Exchange.#timeOut, graceMs, exchange);
    });
  }

  static #limitBody(exchange: Exchange): void {
    if (!exchange.#resolve) return;
    clearTimeout(exchange.#timer);
    exchange.#timer = setTimeout(Exchange.#timeOut, MAX_BODY_MS, exchange);
  }

  static #timeOut(exchange: Exchange): void {
    const message = `Timed out after ${exchange.#context.timeoutMs / 1000} s, waiting for ${AWAITED[exchange.stage]}.`;
    exchange.abort(new SendError(message, exchange.stage === "proxy"));
  }

  start(): void {
    this.#context.inFlight.add(this);
    const idle = this.#context.pool.take(this.#target.poolKey);
    this.#mayResend = idle !== undefined;
    if (idle) this.#dispatch(idle);
    else void this.#dispatchOnNewConnection();
  }

  /** Ends the exchange and drops its socket. A status that has already come stands. */
  abort(error?: unknown): void {
    if (!this.#resolve) return;
    this.#opening?.abort();
    this.#dropConnection();
    this.#finish(this.#statusCode === null ? explain(error) : undefined);
  }

  onConnect(): void {}

  onResponseStarted(): void {
    this.#mayResend = false;
  }

  onHeaders(statusCode: number, headers: Buffer[]): boolean {
    if (statusCode < 200 || !this.#resolve) return true;
    this.#statusCode = statusCode;
    if (statusCode >= 300) this.#retryAfter = findRetryAfter(headers);
    // Most answers end in this same turn, and need no second timer.
    process.nextTick(Exchange.#limitBody, this);
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.#bodyBytes < KEPT_BYTES) this.#kept = this.#kept ? Buffer.concat([this.#kept, chunk]) : chunk;
    this.#bodyBytes += chunk.length;
    if (this.#bodyBytes > MAX_BODY_BYTES) this.abort();
    return true;
  }

  onComplete(): void {
    // TLS reports a finished write a turn late, and until then the pool would take the request for half sent.
    if (this.#connection?.socket.writableLength) setImmediate(() => this.#release());
    else this.#release();
  }

  #release(): void {
    if (!this.#connection) return;
    this.#context.pool.release(this.#connection);
    this.#connection = undefined;
    this.#finish(undefined);
  }

  onError(error: Error): void {
    if (this.#resolve && this.#mayResend && isConnectionClosed(error)) {
      this.#mayResend = false;
      this.#dropConnection();
      void this.#dispatchOnNewConnection();
    } else this.abort(error);
  }

  async #dispatchOnNewConnection(): Promise<void> {
    this.#opening = new AbortController();
    try {
      const socket = await this.#context.connector.open(this.#target, this, this.#opening.signal);
      this.#opening = undefined;
      if (this.#resolve) this.#dispatch(this.#context.pool.adopt(socket, this.#target));
      else socket.destroy();
    } catch (error) {
      this.abort(error);
    }
  }

  #dispatch(connection: Connection): void {
    const { headers, body } = this.#request;
    this.stage = "answer";
    this.#connection = connection;
    connection.client.dispatch({ method: "POST", path: this.#target.path, headers, body }, this);
  }

  #dropConnection(): void {
    if (this.#connection) this.#context.pool.destroy(this.#connection);
    this.#connection = undefined;
  }

  #finish(failure: SendError | undefined): void {
    clearTimeout(this.#timer);
    this.#context.inFlight.delete(this);
    this.#resolve?.({
      statusCode: this.#statusCode,
      error: failure?.message ?? null,
      // PostgreSQL's text cannot hold NUL.
      responseBody: this.#kept?.toString("utf8", 0, KEPT_BYTES).replaceAll("\0", "\ufffd") ?? "",
      retryAfter: this.#retryAfter,
      durationMs: Math.round(performance.now() - this.#startedAt),
      ownFault: failure?.ownFault ?? false,
    });
    this.#resolve = undefined;
  }
}

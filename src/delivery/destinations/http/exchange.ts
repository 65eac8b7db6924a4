import { validateHeaderName, validateHeaderValue } from "node:http";
import type { WireRequest } from "../../../protocol/wire.js";
import type { Connector, Route } from "../../network/connector.js";
import { Deadline, type Progress, timedOut } from "../../network/deadline.js";
import { explain, isConnectionClosed, type SendError } from "../../network/send-errors.js";
import { AnswerReader } from "./answer-reader.js";
import { bodyAsText, redirectError } from "./answer-text.js";
import type { Borrower, ConnectionPool, PooledSocket } from "./connection-pool.js";

export interface RequestTarget extends Route {
  /** The request line, and the headers that every request to it has. */
  head: string;
  /** How much of an answer's body is kept. */
  keptBytes: number;
}

export interface Answer {
  statusCode: number | null;
  /** Why there is no status code, or where a redirect points. */
  error: string | null;
  /** The start of the body, as text that any store accepts. */
  responseBody: string;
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

/** The status has decided by the time that the body begins, so a slow body is not waited for. */
const MAX_BODY_MS = 1000;

/** Throws on a header that would break the request's framing. */
function requestHead(target: RequestTarget, { headers, body }: WireRequest): string {
  let head = target.head;
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    const value = headers[at + 1] as string;
    validateHeaderName(name);
    validateHeaderValue(name, value);
    head += `${name}: ${value}\r\n`;
  }
  return `${head}content-length: ${body.length}\r\n\r\n`;
}

/** One POST, from look-up to answer. */
export class Exchange implements Borrower, Progress {
  stage: Progress["stage"] = "answer";
  readonly #context: ExchangeContext;
  readonly #target: RequestTarget;
  readonly #head: string;
  readonly #body: Buffer;
  readonly #reader: AnswerReader;
  readonly #startedAt = performance.now();
  /** Unset once the answer is given. */
  #resolve: ((answer: Answer) => void) | undefined;
  #deadline: Deadline | undefined;
  #isReadingBody = false;
  #opening: AbortController | undefined;
  #connection: PooledSocket | undefined;
  #isConnectionReused = false;

  constructor(
    context: ExchangeContext,
    target: RequestTarget,
    request: WireRequest,
    resolve: (answer: Answer) => void,
  ) {
    this.#context = context;
    this.#target = target;
    this.#head = requestHead(target, request);
    this.#body = request.body;
    this.#reader = new AnswerReader(target.keptBytes);
    this.#resolve = resolve;
  }

  start(remainingMs: number): void {
    this.#context.inFlight.add(this);
    this.#limitTo(remainingMs);
    const idle = this.#context.pool.lend(this.#target.poolKey, this);
    this.#isConnectionReused = idle !== undefined;
    if (idle) this.#write(idle);
    else void this.#writeOnNewConnection();
  }

  /** Ends the exchange and drops its socket. A status that has already come stands. */
  abort(error?: unknown): void {
    if (!this.#resolve) return;
    this.#opening?.abort();
    if (this.#connection) this.#context.pool.destroy(this.#connection);
    this.#finish(this.#reader.statusCode === null ? explain(error) : undefined);
  }

  onData(bytes: Buffer): void {
    try {
      if (this.#reader.read(bytes)) this.#complete();
      else if (this.#reader.hasHeaders && !this.#isReadingBody) {
        this.#isReadingBody = true;
        this.#limitTo(MAX_BODY_MS);
      }
    } catch (error) {
      this.abort(error);
    }
  }

  onClose(error: unknown): void {
    this.#connection = undefined;
    // The receiver may have closed an idle connection just as the request went out, which is no failure of its own.
    if (this.#isConnectionReused && this.#reader.bytesRead === 0 && isConnectionClosed(error)) {
      this.#isConnectionReused = false;
      void this.#writeOnNewConnection();
    } else this.abort(error);
  }

  #limitTo(ms: number): void {
    this.#deadline?.cancel();
    this.#deadline = new Deadline(ms, () => this.abort(timedOut(this.#context.timeoutMs, this)));
  }

  async #writeOnNewConnection(): Promise<void> {
    this.#opening = new AbortController();
    try {
      const socket = await this.#context.connector.open(this.#target, this, this.#opening.signal);
      this.#opening = undefined;
      if (this.#resolve) this.#write(this.#context.pool.adopt(socket, this.#target.poolKey, this));
      else socket.destroy();
    } catch (error) {
      this.abort(error);
    }
  }

  #write(connection: PooledSocket): void {
    const { socket } = connection;
    this.stage = "answer";
    this.#connection = connection;
    socket.cork();
    socket.write(this.#head, "latin1");
    socket.write(this.#body);
    socket.uncork();
  }

  #complete(): void {
    // TLS reports a finished write a turn late, and until then the pool would take the request for half sent.
    if (this.#connection?.socket.writableLength) setImmediate(() => this.#release());
    else this.#release();
  }

  #release(): void {
    if (!this.#connection || !this.#reader.isConnectionReusable) return this.abort();
    this.#context.pool.release(this.#connection, this.#reader.keepAliveMs);
    this.#finish(undefined);
  }

  #finish(failure: SendError | undefined): void {
    const { statusCode, location, body, retryAfter } = this.#reader;
    this.#deadline?.cancel();
    this.#connection = undefined;
    this.#context.inFlight.delete(this);
    this.#resolve?.({
      statusCode,
      error: failure?.message ?? redirectError(statusCode, location),
      responseBody: body ? bodyAsText(body, this.#target.keptBytes) : "",
      retryAfter,
      durationMs: Math.round(performance.now() - this.#startedAt),
      ownFault: failure?.ownFault ?? false,
    });
    this.#resolve = undefined;
  }
}

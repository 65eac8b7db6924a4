import type { WireRequest } from "../../../protocol/wire.js";
import { Connector, type ConnectorOptions, type OwnTls, routeTo } from "../../network/connector.js";
import { STOPPING } from "../../network/send-errors.js";
import { ConnectionPool } from "./connection-pool.js";
import { type Answer, Exchange, type ExchangeContext, type RequestTarget } from "./exchange.js";

export type { Answer, RequestTarget };

export interface TransportOptions extends ConnectorOptions {
  /** One deadline from the name's look-up to the final status and headers. */
  timeoutMs: number;
  maxIdleSockets: number;
}

const KEPT_BYTES = 4096;

/** Sends POSTs, each at once and on a connection of its own. The caller bounds how many are in flight. */
export class Transport {
  readonly connector: Connector;
  readonly timeoutMs: number;
  readonly #context: ExchangeContext;
  #closed = false;

  constructor(options: TransportOptions) {
    this.connector = new Connector(options);
    this.timeoutMs = options.timeoutMs;
    this.#context = {
      connector: this.connector,
      pool: new ConnectionPool(options.maxIdleSockets),
      timeoutMs: options.timeoutMs,
      inFlight: new Set(),
    };
  }

  /** Takes the `url` that parseTargetUrl gave. A target holds no resources. */
  target(url: string, allowPrivate: boolean, tls?: OwnTls): RequestTarget {
    const parsed = new URL(url);
    return {
      ...routeTo(parsed, allowPrivate, tls),
      head: `POST ${parsed.pathname}${parsed.search} HTTP/1.1\r\nhost: ${parsed.host}\r\nconnection: keep-alive\r\n`,
      keptBytes: KEPT_BYTES,
    };
  }

  /**
   * Rejects only on a header that cannot be sent. By the time it resolves, the socket is idle or destroyed. An attempt
   * that makes several requests passes the time that it has left.
   */
  send(target: RequestTarget, request: WireRequest, remainingMs = this.timeoutMs): Promise<Answer> {
    return new Promise((resolve) => {
      const exchange = new Exchange(this.#context, target, request, resolve);
      if (this.#closed) exchange.abort(STOPPING);
      else exchange.start(remainingMs);
    });
  }

  /** Destroys every socket. Sends still in flight end as Inturn's own fault, so await them first for a clean stop. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const exchange of this.#context.inFlight) exchange.abort(STOPPING);
    this.#context.pool.destroyIdle();
  }
}

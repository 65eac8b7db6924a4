import type { WireRequest } from "../../../protocol/wire.js";
import { Connector, type ConnectorOptions, type Target } from "../../network/connector.js";
import { SendError } from "../../network/send-errors.js";
import { endpointOf } from "../../network/target-url.js";
import { ConnectionPool } from "./connection-pool.js";
import { type Answer, Exchange, type ExchangeContext } from "./exchange.js";

export type { Answer, Target };

export interface TransportOptions extends ConnectorOptions {
  /** One deadline from the name's look-up to the final status and headers. */
  timeoutMs: number;
  maxIdleSockets: number;
}

const STOPPING = new SendError("The sender stopped before an answer came.", true);

/** Sends POSTs, each at once and on a connection of its own. The caller bounds how many are in flight. */
export class Transport {
  readonly #context: ExchangeContext;
  #closed = false;

  constructor(options: TransportOptions) {
    this.#context = {
      connector: new Connector(options),
      pool: new ConnectionPool(options.maxIdleSockets),
      timeoutMs: options.timeoutMs,
      inFlight: new Set(),
    };
  }

  /** Takes the `url` that parseTargetUrl gave. A target holds no resources. */
  target(url: string, allowPrivate: boolean): Target {
    const parsed = new URL(url);
    const { origin } = parsed;
    // The guard runs once per connection, so one opened for a privileged org must serve no other.
    const poolKey = `${allowPrivate ? "private" : "public"} ${origin}`;
    return { ...endpointOf(parsed), origin, path: parsed.pathname + parsed.search, allowPrivate, poolKey };
  }

  /** Never rejects. By the time it resolves, the socket is idle or destroyed. */
  send(target: Target, request: WireRequest): Promise<Answer> {
    return new Promise((resolve) => {
      const exchange = new Exchange(this.#context, target, request, resolve);
      if (this.#closed) exchange.abort(STOPPING);
      else exchange.start();
    });
  }

  /** Destroys every socket. Sends still in flight end as Inturn's own fault, so await them first for a clean stop. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const exchange of this.#context.inFlight) exchange.abort(STOPPING);
    this.#context.pool.destroyIdle();
  }
}

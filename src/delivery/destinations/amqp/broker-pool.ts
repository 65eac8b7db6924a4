import { setTimeout as delay } from "node:timers/promises";
import type { Connector } from "../../network/connector.js";
import { Deadline, timedOut } from "../../network/deadline.js";
import { type SendError, STOPPING } from "../../network/send-errors.js";
import { type Broker, BrokerConnection, type BrokerMessage, CONNECTION_LOST } from "./broker-connection.js";

const IDLE_MS = 30_000;
const GOODBYE_MS = 1000;

export interface BrokerPoolOptions {
  connector: Connector;
  timeoutMs: number;
  maxIdle: number;
}

/** Keeps one connection for each webhook that has published lately. */
export class BrokerPool {
  readonly #connections = new Map<string, BrokerConnection>();
  /** The timers that close idle connections, longest idle first. */
  readonly #idle = new Map<string, NodeJS.Timeout>();
  #isClosed = false;

  constructor(private readonly options: BrokerPoolOptions) {}

  /** Gives the reason if it failed. `key` stands for the webhook and all its settings that the connection depends on. */
  async publish(key: string, broker: Broker, message: BrokerMessage): Promise<SendError | undefined> {
    if (this.#isClosed) return STOPPING;
    const { timeoutMs } = this.options;
    const wasIdle = this.#idle.has(key);
    let connection = this.#take(key, broker);
    const deadline = new Deadline(timeoutMs, () => connection.end(timedOut(timeoutMs, connection)));
    let failure = await connection.publish(message);
    // An idle connection can be dead unnoticed, which says nothing of the broker as it is now.
    if (failure === CONNECTION_LOST && wasIdle && !this.#isClosed) {
      connection = this.#take(key, broker);
      failure = await connection.publish(message);
    }
    deadline.cancel();
    if (connection.isIdle && this.#connections.get(key) === connection) this.#markIdle(key);
    return failure;
  }

  /** Publishes still in flight end as Inturn's own trouble. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const connection of this.#connections.values()) if (!connection.isIdle) connection.end(STOPPING);
    await Promise.all([...this.#connections.keys()].map((key) => this.#retire(key)));
  }

  #take(key: string, broker: Broker): BrokerConnection {
    this.#markBusy(key);
    const connection: BrokerConnection =
      this.#connections.get(key) ??
      new BrokerConnection(this.options.connector, broker, () => {
        if (this.#connections.get(key) === connection) this.#forget(key);
      });
    this.#connections.set(key, connection);
    return connection;
  }

  #markBusy(key: string): void {
    clearTimeout(this.#idle.get(key));
    this.#idle.delete(key);
  }

  #markIdle(key: string): void {
    this.#markBusy(key);
    this.#idle.set(key, setTimeout(() => this.#retire(key), IDLE_MS).unref());
    if (this.#idle.size > this.options.maxIdle) void this.#retire(this.#idle.keys().next().value as string);
  }

  #forget(key: string): void {
    this.#markBusy(key);
    this.#connections.delete(key);
  }

  async #retire(key: string): Promise<void> {
    const connection = this.#connections.get(key);
    this.#forget(key);
    await Promise.race([connection?.close(), delay(GOODBYE_MS, undefined, { ref: false })]);
    connection?.end();
  }
}

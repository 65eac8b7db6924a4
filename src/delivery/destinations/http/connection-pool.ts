import type { Socket } from "node:net";
import type { Dispatcher } from "undici";
// undici's main entry takes twice the memory, and sets the dispatcher behind the whole process's fetch.
import Client from "undici/lib/dispatcher/client.js";
import type { Target } from "../../network/connector.js";

/** One socket, and the HTTP client that lives as long as it does. */
export interface Connection {
  poolKey: string;
  socket: Socket;
  client: Dispatcher;
}

/** Shorter than the time after which common load balancers and NATs forget a connection. */
const IDLE_MS = 30_000;

function clientOn(socket: Socket, origin: string): Dispatcher {
  return new Client(origin, {
    // undici asks again when the socket has closed. A new one must pass the guard, so it gets an error.
    connect(_options, callback) {
      queueMicrotask(() => {
        if (socket.destroyed) callback(Object.assign(new Error("closed"), { code: "ECONNRESET" }), null);
        else callback(null, socket);
      });
    },
    headersTimeout: 0,
    bodyTimeout: 0,
    keepAliveTimeout: IDLE_MS,
    keepAliveMaxTimeout: IDLE_MS,
    keepAliveTimeoutThreshold: 1000,
  });
}

/** Keeps idle connections for reuse. Unlike undici's Pool it never searches, and never queues a request. */
export class ConnectionPool {
  readonly #maxIdle: number;
  readonly #idleByKey = new Map<string, Connection[]>();
  /** Longest idle first. */
  readonly #idle = new Set<Connection>();

  constructor(maxIdle: number) {
    this.#maxIdle = maxIdle;
  }

  /** Wraps a new socket. The connection is the caller's until it releases or destroys it. */
  adopt(socket: Socket, { poolKey, origin }: Target): Connection {
    const connection = { poolKey, socket, client: clientOn(socket, origin) };
    socket.once("close", () => this.destroy(connection));
    return connection;
  }

  /** Takes the connection used last, so that spare ones run out their idle time. */
  take(poolKey: string): Connection | undefined {
    const list = this.#idleByKey.get(poolKey);
    for (let connection = list?.pop(); connection; connection = list?.pop()) {
      this.#idle.delete(connection);
      if (!connection.socket.destroyed) return connection;
    }
    return undefined;
  }

  release(connection: Connection): void {
    // After an early answer the request's unsent rest would hold up the next one.
    if (connection.socket.destroyed || connection.socket.writableLength > 0) {
      this.destroy(connection);
      return;
    }
    const list = this.#idleByKey.get(connection.poolKey);
    if (list) list.push(connection);
    else this.#idleByKey.set(connection.poolKey, [connection]);
    this.#idle.add(connection);
    if (this.#idle.size > this.#maxIdle) this.destroy(this.#idle.values().next().value as Connection);
  }

  destroy(connection: Connection): void {
    connection.socket.destroy();
    const list = this.#idleByKey.get(connection.poolKey);
    if (this.#idle.delete(connection)) list?.splice(list.indexOf(connection), 1);
    if (list?.length === 0) this.#idleByKey.delete(connection.poolKey);
  }

  destroyIdle(): void {
    for (const connection of this.#idle) this.destroy(connection);
  }
}

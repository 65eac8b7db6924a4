import type { Socket } from "node:net";

/** The exchange that a socket is lent to. */
export interface Borrower {
  onData(bytes: Buffer): void;
  onClose(error: unknown): void;
}

export interface PooledSocket {
  poolKey: string;
  socket: Socket;
  /** Unset while it is idle. */
  borrower: Borrower | undefined;
  idleMs?: number;
  idleTimer?: NodeJS.Timeout;
}

/** Shorter than the time after which common load balancers and NATs forget a connection. */
const IDLE_MS = 30_000;
/** A connection is given up this long before its receiver would close it, so that no request meets the closing. */
const KEEP_ALIVE_MARGIN_MS = 1000;
const CLOSED = { code: "ECONNRESET" };

/** Keeps idle connections for reuse. It never queues a request: one that finds none opens its own. */
export class ConnectionPool {
  readonly #maxIdle: number;
  readonly #idleByKey = new Map<string, PooledSocket[]>();
  /** Longest idle first. */
  readonly #idle = new Set<PooledSocket>();

  constructor(maxIdle: number) {
    this.#maxIdle = maxIdle;
  }

  /** Takes on a new socket, which is the borrower's until it releases or destroys it. */
  adopt(socket: Socket, poolKey: string, borrower: Borrower): PooledSocket {
    const pooled: PooledSocket = { poolKey, socket, borrower };
    const onClose = (error: unknown) => {
      const { borrower } = pooled;
      this.destroy(pooled);
      borrower?.onClose(error);
    };
    // An attempt's deadline keeps the process alive, and an idle socket must not.
    socket.unref();
    socket.on("data", (bytes) => (pooled.borrower ? pooled.borrower.onData(bytes) : this.destroy(pooled)));
    socket.on("error", onClose);
    socket.on("end", () => onClose(CLOSED)).on("close", () => onClose(CLOSED));
    return pooled;
  }

  /** Lends the connection used last, so that spare ones run out their idle time. */
  lend(poolKey: string, borrower: Borrower): PooledSocket | undefined {
    const pooled = this.#idleByKey.get(poolKey)?.pop();
    if (!pooled) return undefined;
    this.#idle.delete(pooled);
    pooled.borrower = borrower;
    return pooled;
  }

  /** `keepAliveMs` is how long the receiver said that it keeps the connection, if it did. */
  release(pooled: PooledSocket, keepAliveMs = Infinity): void {
    const idleMs = Math.min(IDLE_MS, keepAliveMs - KEEP_ALIVE_MARGIN_MS);
    // After an early answer the request's unsent rest would hold up the next one.
    if (idleMs <= 0 || pooled.socket.destroyed || pooled.socket.writableLength > 0) return this.destroy(pooled);
    pooled.borrower = undefined;
    this.#startIdleTimer(pooled, idleMs);
    const list = this.#idleByKey.get(pooled.poolKey);
    if (list) list.push(pooled);
    else this.#idleByKey.set(pooled.poolKey, [pooled]);
    this.#idle.add(pooled);
    if (this.#idle.size > this.#maxIdle) this.destroy(this.#idle.values().next().value as PooledSocket);
  }

  destroy(pooled: PooledSocket): void {
    pooled.borrower = undefined;
    pooled.socket.destroy();
    clearTimeout(pooled.idleTimer);
    const list = this.#idleByKey.get(pooled.poolKey);
    if (this.#idle.delete(pooled)) list?.splice(list.indexOf(pooled), 1);
    if (list?.length === 0) this.#idleByKey.delete(pooled.poolKey);
  }

  destroyIdle(): void {
    for (const pooled of this.#idle) this.destroy(pooled);
  }

  #startIdleTimer(pooled: PooledSocket, idleMs: number): void {
    if (pooled.idleMs === idleMs) return void pooled.idleTimer?.refresh();
    clearTimeout(pooled.idleTimer);
    pooled.idleMs = idleMs;
    pooled.idleTimer = setTimeout(() => pooled.borrower || this.destroy(pooled), idleMs).unref();
  }
}

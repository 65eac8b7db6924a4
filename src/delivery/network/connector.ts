import { isIP, type Socket } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import { LRUCache } from "lru-cache";
import type { AddressGuard } from "./address-guard.js";
import { type Dial, dialTcp, established, firstToOpen, startTls } from "./dial.js";
import { openTunnel, type ProxyEndpoint, parseProxyUrl, proxyDown } from "./proxy.js";
import { SendError } from "./send-errors.js";
import type { Endpoint } from "./target-url.js";

export interface Target extends Endpoint {
  origin: string;
  path: string;
  allowPrivate: boolean;
  /** Targets with one key may share connections. */
  poolKey: string;
}

export interface ConnectorOptions {
  guard: AddressGuard;
  proxyUrl?: string;
  dial?: Dial;
  /** Trusted in place of the machine's certificate authorities. */
  ca?: string;
}

/** What an attempt is waiting for, so that a time-out can name it. */
export interface Progress {
  stage: "lookup" | "proxy" | "connect" | "handshake" | "answer";
}

/** Opens sockets, only ever to addresses that the guard has just passed. */
export class Connector {
  readonly #options: ConnectorOptions;
  readonly #proxy: ProxyEndpoint | undefined;
  readonly #sessions = new LRUCache<string, Buffer>({
    max: 2000,
    maxSize: 8 * 1024 * 1024,
    sizeCalculation: (session) => session.length,
    ttl: 600_000,
    ttlAutopurge: true,
  });
  /** Shared, as Node would otherwise build one for each connection. */
  #secureContext: SecureContext | undefined;

  constructor(options: ConnectorOptions) {
    this.#options = options;
    this.#proxy = options.proxyUrl ? parseProxyUrl(options.proxyUrl) : undefined;
  }

  async open(target: Target, progress: Progress, signal: AbortSignal): Promise<Socket> {
    progress.stage = "lookup";
    const addresses = await this.#options.guard.addressesToDial(target, target.allowPrivate);
    const proxy = this.#proxy;
    const { port } = target;
    progress.stage = proxy ? "proxy" : "connect";
    const reach = async (address: string, signal: AbortSignal) => {
      if (!proxy) return this.#dial(address, port, signal);
      const socket = await this.#openProxy(proxy, signal);
      progress.stage = "connect";
      return openTunnel(socket, proxy, { address, port }, signal);
    };
    const socket = await firstToOpen(addresses, reach, signal);
    if (!target.secure) return socket;
    progress.stage = "handshake";
    return this.#secure(socket, target.host, target.poolKey, signal);
  }

  #dial(address: string, port: number, signal: AbortSignal): Promise<Socket> {
    return established((this.#options.dial ?? dialTcp)(address, port), "connect", signal);
  }

  /** The operator chose the proxy, so the guard does not apply to its address. */
  async #openProxy({ host, port, secure }: ProxyEndpoint, signal: AbortSignal): Promise<Socket> {
    try {
      const addresses = isIP(host) ? [host] : await this.#options.guard.resolve(host, true);
      if (addresses.length === 0) throw new SendError("The proxy's name does not resolve.");
      const socket = await firstToOpen(addresses, (address, signal) => this.#dial(address, port, signal), signal);
      return secure ? await this.#secure(socket, host, "proxy", signal) : socket;
    } catch (error) {
      throw proxyDown(error);
    }
  }

  async #secure(socket: Socket, host: string, sessionKey: string, signal: AbortSignal): Promise<Socket> {
    this.#secureContext ??= createSecureContext({ ca: this.#options.ca });
    try {
      const tls = startTls(socket, host, {
        secureContext: this.#secureContext,
        session: this.#sessions.get(sessionKey),
      });
      tls.on("session", (session) => this.#sessions.set(sessionKey, session));
      return await established(tls, "secureConnect", signal);
    } catch (error) {
      this.#sessions.delete(sessionKey);
      socket.destroy();
      throw error;
    }
  }
}

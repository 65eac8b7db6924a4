import { createHash } from "node:crypto";
import { isIP, type Socket } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import { LRUCache } from "lru-cache";
import type { AddressGuard } from "./address-guard.js";
import type { Progress } from "./deadline.js";
import { type Dial, dialTcp, established, firstToOpen, startTls } from "./dial.js";
import { OutgoingProxy, proxyDown } from "./proxy.js";
import { SendError } from "./send-errors.js";
import { type Endpoint, endpointOf } from "./target-url.js";

/** A webhook's client certificate and private authority, in PEM. */
export interface OwnTls {
  cert?: string | undefined;
  key?: string | undefined;
  ca?: string | undefined;
}

/** Where a connection goes, and on whose behalf. */
export interface Route extends Endpoint {
  allowPrivate: boolean;
  tls?: { fingerprint: string; pem: OwnTls } | undefined;
  /** The protocols to offer in the TLS handshake. */
  alpn?: string[] | undefined;
  /** Routes with one key may share connections and TLS sessions. */
  poolKey: string;
}

export interface ConnectorOptions {
  guard: AddressGuard;
  proxyUrl?: string;
  dial?: Dial;
  /** Trusted in place of the machine's certificate authorities. */
  ca?: string;
}

const HTTP_ALPN = ["http/1.1"];

export function routeTo(url: URL, allowPrivate: boolean, own?: OwnTls): Route {
  const pem = own && { cert: own.cert, key: own.key, ca: own.ca };
  const tls = pem && { fingerprint: createHash("sha256").update(JSON.stringify(pem)).digest("base64"), pem };
  // The guard runs and certificates are shown once per connection, so one must serve no webhook with other rights.
  const poolKey = `${allowPrivate ? "private" : "public"} ${url.protocol}${url.host} ${tls?.fingerprint ?? ""}`;
  return { ...endpointOf(url), allowPrivate, tls, alpn: url.protocol === "https:" ? HTTP_ALPN : undefined, poolKey };
}

/** Opens sockets, only ever to addresses that the guard has just passed. */
export class Connector {
  readonly #options: ConnectorOptions;
  readonly #proxy: OutgoingProxy | undefined;
  readonly #sessions = new LRUCache<string, Buffer>({
    max: 2000,
    maxSize: 8 * 1024 * 1024,
    sizeCalculation: (session) => session.length,
    ttl: 600_000,
    ttlAutopurge: true,
  });
  /** By the fingerprint of a webhook's own TLS settings. Node would otherwise build one for each connection. */
  readonly #secureContexts = new LRUCache<string, SecureContext>({ max: 200 });

  constructor(options: ConnectorOptions) {
    this.#options = options;
    this.#proxy = options.proxyUrl
      ? new OutgoingProxy(options.proxyUrl, (endpoint, signal) => this.#openProxy(endpoint, signal))
      : undefined;
  }

  async open(route: Route, progress: Progress, signal: AbortSignal): Promise<Socket> {
    progress.stage = "lookup";
    const addresses = await this.#options.guard.addressesToDial(route, route.allowPrivate);
    const proxy = this.#proxy;
    const { port } = route;
    progress.stage = proxy ? "proxy" : "connect";
    const reach = (address: string, signal: AbortSignal) =>
      proxy ? proxy.tunnelTo({ address, port }, progress, signal) : this.#dial(address, port, signal);
    const socket = await firstToOpen(addresses, reach, signal);
    if (!route.secure) return socket;
    progress.stage = "handshake";
    return this.#secure(socket, route, signal);
  }

  #dial(address: string, port: number, signal: AbortSignal): Promise<Socket> {
    return established((this.#options.dial ?? dialTcp)(address, port), "connect", signal);
  }

  /** The operator chose the proxy, so the guard does not apply to its address. */
  async #openProxy({ host, port, secure }: Endpoint, signal: AbortSignal): Promise<Socket> {
    try {
      const addresses = isIP(host) ? [host] : await this.#options.guard.resolve(host, true);
      if (addresses.length === 0) throw new SendError("The proxy's name does not resolve.");
      const socket = await firstToOpen(addresses, (address, signal) => this.#dial(address, port, signal), signal);
      return secure ? await this.#secure(socket, { host, alpn: HTTP_ALPN, poolKey: "proxy" }, signal) : socket;
    } catch (error) {
      throw proxyDown(error);
    }
  }

  #secureContextFor({ fingerprint, pem }: Route["tls"] = { fingerprint: "", pem: {} }): SecureContext {
    const context =
      this.#secureContexts.get(fingerprint) ?? createSecureContext({ ...pem, ca: pem.ca ?? this.#options.ca });
    this.#secureContexts.set(fingerprint, context);
    return context;
  }

  async #secure(
    socket: Socket,
    { host, tls, alpn, poolKey }: Pick<Route, "host" | "tls" | "alpn" | "poolKey">,
    signal: AbortSignal,
  ): Promise<Socket> {
    try {
      const secured = startTls(socket, host, {
        secureContext: this.#secureContextFor(tls),
        session: this.#sessions.get(poolKey),
        ALPNProtocols: alpn,
      });
      secured.on("session", (session) => this.#sessions.set(poolKey, session));
      return await established(secured, "secureConnect", signal);
    } catch (error) {
      this.#sessions.delete(poolKey);
      socket.destroy();
      throw error;
    }
  }
}

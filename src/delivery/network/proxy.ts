import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import type { Progress } from "./deadline.js";
import { errorCode, SendError } from "./send-errors.js";
import { basicAuthorization, type Endpoint, endpointOf } from "./target-url.js";

type Connect = (proxy: Endpoint, signal: AbortSignal) => Promise<Socket>;

/** Never quotes the URL, which may hold credentials. */
export function proxyUrlProblem(text: string): string | undefined {
  if (/^https?:$/.test(URL.parse(text)?.protocol ?? "")) return undefined;
  return "The proxy's URL must be http or https, like http://user:password@proxy.example:3128.";
}

export function proxyDown(error: unknown): SendError {
  const cause = error instanceof SendError ? "its name does not resolve" : errorCode(error);
  return new SendError(`The sender cannot use its outgoing proxy (${cause}).`, true);
}

const isOpen = (status: number) => status >= 200 && status < 300;
/** Proxies report a target that is down with 500, 502, 503 or 504. */
const isTargetDown = (status: number) => status >= 500;

/** Opens tunnels through an HTTP proxy, and tells its refusal of one address from its refusal of the sender. */
export class OutgoingProxy {
  readonly #endpoint: Endpoint;
  readonly #authorization: string | undefined;
  readonly #connect: Connect;
  /** The address and port of the latest tunnel that it opened. */
  #lastServed: string | undefined;

  constructor(url: string, connect: Connect) {
    const problem = proxyUrlProblem(url);
    if (problem) throw new Error(problem);
    this.#endpoint = endpointOf(new URL(url));
    this.#authorization = basicAuthorization(new URL(url));
    this.#connect = connect;
  }

  /** The proxy is given an address, so that it cannot resolve the name to another. */
  async tunnelTo(to: { address: string; port: number }, progress: Progress, signal: AbortSignal): Promise<Socket> {
    const authority = `${isIP(to.address) === 6 ? `[${to.address}]` : to.address}:${to.port}`;
    const socket = await this.#connect(this.#endpoint, signal);
    progress.stage = "connect";
    const { statusCode: status = 0, headers } = await this.#ask(socket, authority, signal);
    if (isOpen(status)) {
      this.#lastServed = authority;
      return socket;
    }
    socket.destroy();
    if (isTargetDown(status))
      throw new SendError(`The sender's outgoing proxy could not connect to the host (${status}).`);
    progress.stage = "proxy";
    if (await this.#deniesOnlyTheTarget(status, headers, signal))
      throw new SendError(`The sender's outgoing proxy does not allow this host or port (${status}).`);
    const refused = status === 401 || status === 407 ? "the sender's credentials" : "to open a connection";
    throw new SendError(`The sender's outgoing proxy refused ${refused} (${status}).`, true);
  }

  /** Some proxies deny an address with 407, which otherwise asks for credentials. Smokescreen says so in a header. */
  async #deniesOnlyTheTarget(status: number, headers: IncomingMessage["headers"], signal: AbortSignal) {
    if (status === 429) return false;
    if (status === 403 || headers["x-smokescreen-error"]) return true;
    return this.#stillServesOthers(signal);
  }

  /** Asks again for a tunnel that it opened before, and sends nothing through it. */
  async #stillServesOthers(signal: AbortSignal): Promise<boolean> {
    const authority = this.#lastServed;
    if (!authority) return false;
    const socket = await this.#connect(this.#endpoint, signal);
    const { statusCode: status = 0 } = await this.#ask(socket, authority, signal);
    socket.destroy();
    if (isOpen(status) || isTargetDown(status)) return true;
    if (this.#lastServed === authority) this.#lastServed = undefined;
    return false;
  }

  async #ask(socket: Socket, path: string, signal: AbortSignal): Promise<IncomingMessage> {
    const headers = {
      host: path,
      connection: "keep-alive",
      ...(this.#authorization && { "proxy-authorization": this.#authorization }),
    };
    const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket });
    asking.on("error", () => {}).end();
    try {
      return (await once(asking, "connect", { signal }))[0];
    } catch (error) {
      socket.destroy();
      throw proxyDown(error);
    }
  }
}

import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { errorCode, SendError } from "./send-errors.js";
import { basicAuthorization, type Endpoint, endpointOf } from "./target-url.js";

export interface ProxyEndpoint extends Endpoint {
  authorization: string | undefined;
}

/** Never quotes the URL, which may hold credentials. */
export function proxyUrlProblem(text: string): string | undefined {
  if (/^https?:$/.test(URL.parse(text)?.protocol ?? "")) return undefined;
  return "The proxy's URL must be http or https, like http://user:password@proxy.example:3128.";
}

export function parseProxyUrl(text: string): ProxyEndpoint {
  const problem = proxyUrlProblem(text);
  if (problem) throw new Error(problem);
  const url = new URL(text);
  return { ...endpointOf(url), authorization: basicAuthorization(url) };
}

export function proxyDown(error: unknown): SendError {
  const cause = error instanceof SendError ? "its name does not resolve" : errorCode(error);
  return new SendError(`The sender cannot use its outgoing proxy (${cause}).`, true);
}

function refusal(status: number): SendError {
  if (status === 401 || status === 407) {
    return new SendError(`The sender's outgoing proxy refused the sender's credentials (${status}).`, true);
  }
  if (status === 403) return new SendError("The sender's outgoing proxy does not allow this host or port (403).");
  // Proxies report a target that is down with 500, 502, 503 or 504.
  if (status >= 500) return new SendError(`The sender's outgoing proxy could not connect to the host (${status}).`);
  return new SendError(`The sender's outgoing proxy did not open a connection (${status}).`, true);
}

/** Asks a connected proxy for a tunnel. It is given an address, so that it cannot resolve the name to another. */
export async function openTunnel(
  socket: Socket,
  { authorization }: ProxyEndpoint,
  target: { address: string; port: number },
  signal: AbortSignal,
): Promise<Socket> {
  const path = `${isIP(target.address) === 6 ? `[${target.address}]` : target.address}:${target.port}`;
  const headers = {
    host: path,
    connection: "keep-alive",
    ...(authorization && { "proxy-authorization": authorization }),
  };
  const tunnel = request({ method: "CONNECT", path, headers, createConnection: () => socket });
  tunnel.on("error", () => {}).end();
  try {
    const [{ statusCode = 0 }] = (await once(tunnel, "connect", { signal })) as [IncomingMessage];
    if (statusCode < 200 || statusCode > 299) throw refusal(statusCode);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error instanceof SendError ? error : proxyDown(error);
  }
}

import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectTls, type TLSSocket } from "node:tls";
import { explain } from "./send-errors.js";

/** Starts a TCP connection to an IP address. */
export type Dial = (address: string, port: number) => Socket;

const NEXT_ADDRESS_MS = 250;
/** Bounds the sockets that one attempt can hold. */
const MAX_ADDRESSES = 4;

export const dialTcp: Dial = (host, port) => connect({ host, port, noDelay: true });

/** Waits for a socket's event, and destroys the socket on an error or an abort. */
export async function established<T extends Socket>(socket: T, event: string, signal: AbortSignal): Promise<T> {
  // An error that comes while the socket changes hands would otherwise end the process.
  socket.on("error", () => {});
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Starts TLS on an open socket, and verifies the certificate against `host`. */
export function startTls(socket: Socket, host: string, options: ConnectionOptions): TLSSocket {
  const name = host.replace(/\.$/, "");
  const servername = isIP(name) ? undefined : name;
  return connectTls({ ...options, socket, host: name, servername, rejectUnauthorized: true });
}

function alternateFamilies(addresses: string[]): string[] {
  const ipv4 = addresses.filter((address) => isIP(address) === 4);
  const ipv6 = addresses.filter((address) => isIP(address) === 6);
  return addresses.flatMap((_, index) => [ipv4[index] ?? [], ipv6[index] ?? []].flat());
}

/**
 * Gives the first connection that opens, trying the next address when one fails or is slow. Node's own
 * autoSelectFamily abandons a slow address, and so never reaches a distant host; this keeps waiting for it.
 */
export function firstToOpen(
  addresses: string[],
  open: (address: string, signal: AbortSignal) => Promise<Socket>,
  signal: AbortSignal,
): Promise<Socket> {
  signal.throwIfAborted();
  const waiting = alternateFamilies(addresses).slice(0, MAX_ADDRESSES);
  if (waiting.length === 1) return open(waiting[0] as string, signal);

  return new Promise((resolve, reject) => {
    const race = new AbortController();
    const errors: unknown[] = [];
    let started = 0;
    let failed = 0;
    let timer: NodeJS.Timeout | undefined;
    race.signal.addEventListener("abort", () => clearTimeout(timer));
    signal.addEventListener("abort", () => race.abort());

    function tryNext() {
      clearTimeout(timer);
      const address = race.signal.aborted ? undefined : waiting.shift();
      if (address === undefined) {
        if (failed === started) reject(errors.find((error) => explain(error).ownFault) ?? errors[0]);
        return;
      }
      const index = started++;
      timer = setTimeout(tryNext, NEXT_ADDRESS_MS);
      open(address, race.signal).then(
        (socket) => {
          if (race.signal.aborted) socket.destroy();
          resolve(socket);
          race.abort();
        },
        (error) => {
          errors[index] = error;
          failed++;
          tryNext();
        },
      );
    }
    tryNext();
  });
}

// amqplib always dials for itself, but a broker must be reached at the checked address and through the proxy. So it is
// given a loopback port that is open for one connection, and its bytes are relayed to the guarded socket.

import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { type ChannelModel, connect, type Options, type SocketOptions } from "amqplib";
import { SendError } from "../../network/send-errors.js";

const LOOPBACK = "127.0.0.1";
/** A broker opens with three frames: start, tune and open-ok. */
const HANDSHAKE_FRAMES = 3;
const FRAME_HEADER_BYTES = 7;
const MAX_HANDSHAKE_FRAME_BYTES = 8192;

async function readExactly(socket: Socket, length: number, signal: AbortSignal): Promise<Buffer> {
  for (;;) {
    const bytes: Buffer | null = socket.read(length);
    if (bytes?.length === length) return bytes;
    await once(socket, "readable", { signal });
  }
}

/**
 * Passes on the handshake and not a byte more. amqplib lets nobody listen for errors until the handshake is over, so a
 * bad frame that came along with its end would be thrown as uncaught, and end the process.
 */
async function relayHandshake(broker: Socket, local: Socket, signal: AbortSignal): Promise<void> {
  for (let frame = 0; frame < HANDSHAKE_FRAMES; frame++) {
    const header = await readExactly(broker, FRAME_HEADER_BYTES, signal);
    const size = header.readUInt32BE(3);
    if (size > MAX_HANDSHAKE_FRAME_BYTES)
      throw new SendError("The server does not speak AMQP 0-9-1 on this port. Check the URL's scheme and port.");
    local.write(Buffer.concat([header, await readExactly(broker, size + 1, signal)]));
  }
}

/**
 * Signs in over an open socket. The caller listens for the connection's errors, and then pipes `broker` to `local`.
 * `signal` closes the relay, whenever it aborts.
 */
export async function connectOver(
  broker: Socket,
  {
    credentials,
    ...login
  }: Pick<Options.Connect, "username" | "password" | "vhost"> & Pick<SocketOptions, "credentials">,
  signal: AbortSignal,
): Promise<{ connection: ChannelModel; local: Socket }> {
  const server = createServer({ noDelay: true });
  try {
    await once(server.listen(0, LOOPBACK), "listening", { signal });
    const { port } = server.address() as AddressInfo;
    const accepted = once(server, "connection", { signal }).then(async ([local]: Socket[]) => {
      // If another program got in first, this resets amqplib's connection, and all ends before the broker has answered.
      server.close();
      const relay = (local as Socket).on("error", () => {});
      signal.addEventListener("abort", () => relay.destroy());
      broker.on("close", () => relay.end());
      relay.pipe(broker);
      await relayHandshake(broker, relay, signal);
      return relay;
    });
    // An idle connection is closed long before a heartbeat would be missed.
    const options = { ...login, hostname: LOOPBACK, port, heartbeat: 0 };
    const [connection, local] = await Promise.all([connect(options, { credentials, noDelay: true }), accepted]);
    return { connection, local };
  } finally {
    server.close();
  }
}

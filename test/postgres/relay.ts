import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import type { TestContext } from "vitest";

/** A network between a server and its database, which can fail in the ways that no reset tells of. */
export async function startRelay({ onTestFinished }: TestContext, databaseUrl: string) {
  const url = new URL(databaseUrl);
  const sockets: Socket[] = [];
  const dead = new Set<Socket>();
  const keep = (socket: Socket) => void sockets.push(socket.on("error", () => {}));
  let trap: { text: string; spring(): void } | undefined;

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    keep(near);
    if (!relay.port) return;
    const far = connect({ port: relay.port, host: "127.0.0.1", noDelay: true });
    keep(far);
    far.on("data", (bytes) => dead.has(near) || near.write(bytes)).on("close", () => dead.has(near) || near.destroy());
    near.on("end", () => dead.has(near) || far.end());
    near.on("data", (bytes) => {
      if (dead.has(near)) return;
      const at = trap ? bytes.indexOf(trap.text) : -1;
      if (at < 0) return void far.write(bytes);
      far.write(bytes.subarray(0, at));
      dead.add(near);
      trap.spring();
      trap = undefined;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });

  const relay = {
    /** Where new connections go. Without one they are accepted and never answered. */
    port: Number(url.port) as number | undefined,
    url: Object.assign(url, { port: server.address().port }).href,
    /** Open connections pass nothing ever again, and nor do new ones until `port` is set. */
    goSilent() {
      relay.port = undefined;
      for (const socket of sockets) dead.add(socket);
    },
    /** The connection that next sends this text goes silent just before it, in the middle of its statement. */
    cutAt: (text: string) => new Promise<void>((spring) => (trap = { text, spring })),
  };
  return relay;
}

import { connect } from "node:net";
import { OPERATOR_KEY } from "../test/support/api.js";
import type { Run } from "./drill.js";

export function publishHead(framing: string, path = "/v1/events") {
  return `POST ${path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${OPERATOR_KEY}\r\n${framing}\r\n\r\n`;
}

/** A connection to the API that sends only what it is told to, and lasts until the server or the drill ends it. */
export function connectRaw(run: Run, url: string) {
  const { hostname: host, port } = new URL(url);
  // Being cut off is an outcome, which callers see in `socket.destroyed`.
  const socket = connect({ host, port: Number(port) }).on("error", () => {});
  run.defer(() => socket.destroy());
  return socket;
}

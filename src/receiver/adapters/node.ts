import type { IncomingMessage, ServerResponse } from "node:http";
import { type Answer, Refusal } from "../answers.js";
import type { RawBody } from "../verify/body.js";
import { bodyAlreadyParsed } from "../verify/errors.js";
import type { Endpoint } from "./endpoint.js";

/** `express.raw()` and `express.text()` leave the body in `body`; others keep it, as bytes or text, in `rawBody`. */
type NodeRequest = IncomingMessage & { body?: unknown; rawBody?: unknown };

function readBody(request: NodeRequest, maxBytes: number): Promise<RawBody> {
  return new Promise((resolve, reject) => {
    if (request.method !== "POST") throw new Refusal("method_not_allowed");
    if (request.readableDidRead || request.readableEnded) {
      const kept = [request.rawBody, request.body].find(
        (value) => value instanceof Uint8Array || typeof value === "string",
      );
      return kept === undefined ? reject(bodyAlreadyParsed()) : resolve(kept);
    }
    if (Number(request.headers["content-length"]) > maxBytes) throw new Refusal("too_large");

    const chunks: Buffer[] = [];
    let bytes = 0;
    const collect = (piece: Buffer | string) => {
      // A middleware that keeps the body as text sets an encoding on the stream.
      const chunk = typeof piece === "string" ? Buffer.from(piece, request.readableEncoding ?? undefined) : piece;
      bytes += chunk.length;
      if (bytes <= maxBytes) return chunks.push(chunk);
      // The rest flows by unread: closing the socket now could lose the answer.
      request.off("data", collect);
      return reject(new Refusal("too_large"));
    };
    request.on("data", collect);
    request.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    request.on("error", () => reject(new Refusal("incomplete_request")));
  });
}

export function answerNodeRequest(receiver: Endpoint, request: IncomingMessage): Promise<Answer> {
  return readBody(request, receiver.maxBodyBytes).then(
    (body) => receiver.receive(body, request.headers),
    (error) => receiver.refuse(error),
  );
}

/** A request listener for `node:http`, and equally a route handler for Express. */
export function nodeHandler(receiver: Endpoint) {
  return async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { status, headers, body } = await answerNodeRequest(receiver, request);
    // A time-out middleware may have answered meanwhile.
    if (!response.headersSent) response.writeHead(status, headers).end(body);
  };
}

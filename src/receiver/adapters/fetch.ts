import { Refusal } from "../answers.js";
import { bodyAlreadyParsed, invalidOption } from "../verify/errors.js";
import type { Endpoint } from "./endpoint.js";

async function readBody(request: Request, maxBytes: number): Promise<Uint8Array> {
  if (request.method !== "POST") throw new Refusal("method_not_allowed");
  if (request.bodyUsed) throw bodyAlreadyParsed();
  if (Number(request.headers.get("content-length")) > maxBytes) throw new Refusal("too_large");
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Cancelling the stream could close the connection before the answer is out.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new Refusal("too_large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A `(Request) => Response` handler, for Hono, Next.js and the like. */
export function fetchHandler(receiver: Endpoint) {
  if (receiver.chosenMode === undefined) {
    throw invalidOption(
      'Choose a mode in createReceiver: "inline" on a serverless host, which freezes the process and discards its disk after the answer, or "background" on a server that keeps running.',
    );
  }
  return async (request: Request): Promise<Response> => {
    const { status, headers, body } = await readBody(request, receiver.maxBodyBytes).then(
      (bytes) => receiver.receive(bytes, request.headers),
      (error) => receiver.refuse(error),
    );
    return new Response(body, { status, headers });
  };
}

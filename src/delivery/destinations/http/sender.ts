import { createRequestBuilder, type WireAttempt, type WireEvent } from "../../../protocol/wire.js";
import { requestHeaders } from "../../../rules/webhook-config.js";
import type { Destination } from "../../../store/rows/webhook-rows.js";
import type { Answer, Transport } from "./transport.js";

export type Send = (event: WireEvent, attempt: WireAttempt) => Promise<Answer>;

/** Prepares all that depends on the webhook alone, and gives the function that signs and posts to it. */
export function createSend(transport: Transport, userAgent: string, destination: Destination): Send {
  const { publicId: webhookId, settings, secrets } = destination;
  const target = transport.target(secrets.target.url, destination.allowPrivate);
  const build = createRequestBuilder({
    webhookId,
    settings,
    keys: secrets.keys,
    headers: requestHeaders(secrets),
    userAgent,
  });
  return (event, attempt) => transport.send(target, build(event, attempt));
}

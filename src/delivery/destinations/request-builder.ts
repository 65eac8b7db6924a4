import { createBatchBuilder, createRequestBuilder, type WireRequest } from "../../protocol/wire.js";
import { requestHeaders } from "../../rules/webhook-config.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { OutgoingAttempt } from "./destination.js";

/** Gives the function that makes an attempt's signed headers and body, which every kind of destination sends. */
export function requestBuilderFor(
  { publicId: webhookId, settings, secrets }: DestinationConfig,
  userAgent: string,
): (attempt: OutgoingAttempt) => WireRequest | Promise<WireRequest> {
  const options = { webhookId, settings, keys: secrets.keys, headers: requestHeaders(secrets), userAgent };
  if (settings.batch) {
    const buildBatch = createBatchBuilder(options);
    return (attempt) => buildBatch(attempt.deliveries, attempt);
  }
  const build = createRequestBuilder(options);
  return ({ deliveries: [{ id, sequence, attempts, event }], test, now }) =>
    build(event, { deliveryId: id, sequence, number: attempts + 1, test, now });
}

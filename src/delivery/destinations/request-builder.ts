import { createBatchBuilder, createRequestBuilder, type WireRequest } from "../../protocol/wire.js";
import { requestHeaders } from "../../rules/webhook-config.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { OutgoingAttempt } from "./destination.js";
import { renderFairly } from "./template-renderer.js";

/** Gives the function that makes an attempt's signed headers and body, which every kind of destination sends. */
export function requestBuilderFor(
  { publicId: webhookId, org, settings, secrets }: DestinationConfig,
  userAgent: string,
): (attempt: OutgoingAttempt) => WireRequest | Promise<WireRequest> {
  const options = { webhookId, org, settings, keys: secrets.keys, headers: requestHeaders(secrets), userAgent };
  if (settings.batch) {
    const buildBatch = createBatchBuilder(options);
    return (attempt) => buildBatch(attempt.deliveries, attempt);
  }
  const build = createRequestBuilder(options);
  const seal = ({ deliveries: [{ id, sequence, attempts, event }], test, now }: OutgoingAttempt, body?: string) =>
    build(event, { deliveryId: id, sequence, number: attempts + 1, test, now }, body);
  const { template, payload } = settings;
  if (!template) return seal;
  return async (attempt) => {
    const [{ event }] = attempt.deliveries;
    const rendered = await renderFairly({ template, event: payload === "thin" ? { ...event, data: "{}" } : event });
    if ("error" in rendered) throw new Error(rendered.error);
    return seal(attempt, rendered.body);
  };
}

import { parseRetryAfter } from "../../../protocol/retry-after.js";
import { createRequestBuilder } from "../../../protocol/wire.js";
import type { AttemptResult } from "../../../rules/attempt-result.js";
import { requestHeaders } from "../../../rules/webhook-config.js";
import type { DestinationConfig } from "../../../store/rows/webhook-rows.js";
import type { Clock } from "../../clock.js";
import type { Destination } from "../destination.js";
import type { Answer, Transport } from "./transport.js";

export interface HttpContext {
  transport: Transport;
  userAgent: string;
  clock: Clock;
}

export function kindOfStatus(statusCode: number | null): AttemptResult["kind"] {
  if (statusCode !== null && statusCode >= 200 && statusCode < 300) return "delivered";
  if (statusCode === 410) return "gone";
  return statusCode === 413 ? "too_large" : "failed";
}

function resultOf(answer: Answer, now: number): AttemptResult {
  const { statusCode, error, responseBody, durationMs } = answer;
  const mayAskToWait = statusCode === 429 || statusCode === 503;
  return {
    kind: answer.ownFault ? "own_trouble" : kindOfStatus(statusCode),
    retryAfterMs: mayAskToWait ? parseRetryAfter(answer.retryAfter, now) : undefined,
    statusCode,
    error,
    responseBody,
    durationMs,
  };
}

/** Signs deliveries and posts them to the webhook's URL. */
export function openHttpDestination(
  { transport, userAgent, clock }: HttpContext,
  config: DestinationConfig,
): Destination {
  const { publicId: webhookId, settings, secrets } = config;
  const target = transport.target(secrets.target.url, config.allowPrivate);
  const build = createRequestBuilder({
    webhookId,
    settings,
    keys: secrets.keys,
    headers: requestHeaders(secrets),
    userAgent,
  });
  return {
    async send({ deliveries: [{ id, sequence, attempts, event }], test, now }) {
      const request = build(event, { deliveryId: id, sequence, number: attempts + 1, test, now });
      return resultOf(await transport.send(target, request), clock.now());
    },
  };
}

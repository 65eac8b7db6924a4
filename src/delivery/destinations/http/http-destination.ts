import { parseRetryAfter } from "../../../protocol/retry-after.js";
import type { WireRequest } from "../../../protocol/wire.js";
import type { AttemptResult } from "../../../rules/attempt-result.js";
import type { DestinationConfig } from "../../../store/rows/webhook-rows.js";
import type { Clock } from "../../clock.js";
import type { Destination } from "../destination.js";
import { requestBuilderFor } from "../request-builder.js";
import type { OAuth2Sender } from "./oauth2.js";
import type { Answer, Transport } from "./transport.js";

export interface HttpContext {
  transport: Transport;
  oauth2: OAuth2Sender;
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
  { transport, oauth2, userAgent, clock }: HttpContext,
  config: DestinationConfig,
): Destination {
  const { auth, tls } = config.secrets.credentials ?? {};
  const target = transport.target(config.secrets.target.url, config.allowPrivate, tls);
  const post = auth ? oauth2.posterFor(config, target) : (request: WireRequest) => transport.send(target, request);
  const build = requestBuilderFor(config, userAgent);
  return { send: async (attempt) => resultOf(await post(await build(attempt)), clock.now()) };
}

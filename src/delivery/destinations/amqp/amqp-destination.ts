import { createHash } from "node:crypto";
import type { AmqpSettings } from "../../../protocol/api/destination-settings.js";
import { unanswered } from "../../../rules/attempt-result.js";
import type { DestinationConfig } from "../../../store/rows/webhook-rows.js";
import { routeTo } from "../../network/connector.js";
import { loginOf } from "../../network/target-url.js";
import type { Destination } from "../destination.js";
import { attributesOf, headerOf } from "../queue-message.js";
import { requestBuilderFor } from "../request-builder.js";
import type { BrokerPool } from "./broker-pool.js";

export { BrokerPool } from "./broker-pool.js";

/** Publishes each delivery as a persistent message, which counts as delivered once it is routed and confirmed. */
export function openAmqpDestination(
  { brokers, userAgent }: { brokers: BrokerPool; userAgent: string },
  config: DestinationConfig,
  { exchange, routing_key }: AmqpSettings,
): Destination {
  const { target, credentials } = config.secrets;
  const url = new URL(target.url);
  const route = routeTo(url, config.allowPrivate, credentials?.tls);
  const broker = { route, vhost: url.pathname.slice(1), login: loginOf(target.authorization) };
  const key = createHash("sha256")
    .update(JSON.stringify([config.publicId, route.poolKey, target]))
    .digest("base64");
  const build = requestBuilderFor(config, userAgent);

  return {
    async send(attempt) {
      const [{ event }] = attempt.deliveries;
      const request = await build(attempt);
      const properties = {
        messageId: event.id,
        type: event.type,
        contentType: headerOf(request, "content-type"),
        headers: attributesOf(request, attempt),
      };
      const message = { exchange, routingKey: routing_key ?? event.type, body: request.body, properties };
      const startedAt = performance.now();
      const failure = await brokers.publish(key, broker, message);
      const durationMs = Math.round(performance.now() - startedAt);
      if (failure) return unanswered(failure.ownFault ? "own_trouble" : "failed", failure.message, durationMs);
      return { kind: "delivered", statusCode: null, error: null, responseBody: "", durationMs };
    },
  };
}

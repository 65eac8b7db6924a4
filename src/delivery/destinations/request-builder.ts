import { createBatchBuilder, createRequestBuilder, type WireRequest } from "../../protocol/wire.js";
import { bodyText } from "../../protocol/wire-body.js";
import { requestHeaders } from "../../rules/webhook-config.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { OutgoingAttempt } from "./destination.js";
import { renderFairly } from "./template-renderer.js";

type Build = (attempt: OutgoingAttempt) => WireRequest | Promise<WireRequest>;
/** Changes the body of a single event before it is signed. */
type Rewrite = (body: string) => string;

function signedRequestBuilder(
  { publicId: webhookId, org, settings, secrets }: DestinationConfig,
  userAgent: string,
  rewrite: Rewrite | undefined,
): Build {
  const options = { webhookId, org, settings, keys: secrets.keys, headers: requestHeaders(secrets), userAgent };
  if (settings.batch) {
    const buildBatch = createBatchBuilder(options);
    return (attempt) => buildBatch(attempt.deliveries, attempt);
  }
  const build = createRequestBuilder(options);
  const seal = ({ deliveries: [{ id, sequence, attempts, event }], test, now }: OutgoingAttempt, body?: string) =>
    build(
      event,
      { deliveryId: id, sequence, number: attempts + 1, test, now },
      rewrite ? rewrite(body ?? bodyText(options, event, sequence, test)) : body,
    );
  const { template, payload } = settings;
  if (!template) return seal;
  return async (attempt) => {
    const [{ event }] = attempt.deliveries;
    const rendered = await renderFairly({ template, event: payload === "thin" ? { ...event, data: "{}" } : event });
    if ("error" in rendered) throw new Error(rendered.error);
    if (attempt.isStillWanted?.() === false) throw new Error("It was withdrawn while its template was rendered.");
    return seal(attempt, rendered.body);
  };
}

/** Gives the function that makes an attempt's signed headers and body, which every kind of destination sends. */
export function requestBuilderFor(config: DestinationConfig, userAgent: string, rewrite?: Rewrite): Build {
  const build = signedRequestBuilder(config, userAgent, rewrite);
  // A request may have only one, and a header that the owner has set wins.
  if (Object.keys(config.secrets.headers).some((name) => /^traceparent$/i.test(name))) return build;
  async function buildTraced(attempt: OutgoingAttempt, traceparent: string): Promise<WireRequest> {
    const request = await build(attempt);
    return { ...request, headers: [...request.headers, "traceparent", traceparent] };
  }
  return (attempt) => (attempt.traceparent ? buildTraced(attempt, attempt.traceparent) : build(attempt));
}

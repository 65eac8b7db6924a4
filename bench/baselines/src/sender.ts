import { type RequestTarget, Transport } from "../../../dist/delivery/destinations/http/transport.js";
import { AddressGuard } from "../../../dist/delivery/network/address-guard.js";
import { createRequestBuilder, type RequestBuilder, type WireEvent } from "../../../dist/protocol/wire.js";

export interface Webhook {
  id: string;
  url: string;
  secret: string;
}

/** One delivery. The event's data stays text, which a queue parses and writes faster than nested objects. */
export interface Job {
  webhookId: string;
  sequence: number;
  event: WireEvent;
}

const guard = new AddressGuard({ allowNetworks: [process.env.INTURN_ALLOW_NETWORKS ?? ""], allowHttp: false });
const transport = new Transport({ guard, timeoutMs: 10_000, maxIdleSockets: 1024 });
const senders = new Map<string, { target: RequestTarget; build: RequestBuilder }>();

/** Webhooks live in memory alone, so that no job pays for a look-up. */
export function register({ id, url, secret }: Webhook) {
  const build = createRequestBuilder({
    webhookId: id,
    settings: { format: "standard", payload: "full", header_prefix: null, legacy_signature: null, header_names: null },
    keys: { current: { secret } },
    headers: {},
    userAgent: "Baseline",
  });
  senders.set(id, { target: transport.target(url, true), build });
}

/** Signs and posts with Inturn's own code. It throws on a failure, which is how a job asks for a retry. */
export async function deliver({ webhookId, sequence, event }: Job) {
  const sender = senders.get(webhookId);
  if (!sender) throw new Error(`Webhook ${webhookId} is not registered.`);
  const request = sender.build(event, { deliveryId: sequence, sequence, number: 1, test: false, now: Date.now() });
  const { statusCode, error } = await transport.send(sender.target, request);
  if (statusCode === null || statusCode >= 300) throw new Error(error ?? `The receiver answered ${statusCode}.`);
}

import { lookup } from "node:dns/promises";
import type { EventOf } from "../../client/index.js";
import { wait } from "../../client/wait.js";
import { kindOfStatus } from "../../delivery/destinations/http/http-destination.js";
import { Transport } from "../../delivery/destinations/http/transport.js";
import { AddressGuard } from "../../delivery/network/address-guard.js";
import type { TargetUrl } from "../../delivery/network/target-url.js";
import { parseMicros } from "../../protocol/time.js";
import type { RequestBuilder, WireEvent } from "../../protocol/wire.js";
import { describeAnswer } from "../delivery-view.js";
import { type Forwarded, RETRIES, RETRY_PAUSE_MS } from "./forwarding.js";

/** Minutes, since the app may be standing at a breakpoint. */
const ANSWER_WITHIN_MS = 300_000;

export interface Forwarder {
  target: TargetUrl;
  buildRequest: RequestBuilder;
  report: (forwarded: Forwarded) => void;
  signal: AbortSignal;
}

function toWireEvent(event: EventOf): WireEvent {
  return {
    id: event.id,
    type: event.type,
    createdAt: parseMicros(event.created_at) ?? 0,
    orgId: event.org_id,
    apiVersion: event.api_version,
    objectType: event.object?.type ?? null,
    objectId: event.object?.id ?? null,
    data: event.data_text,
  };
}

/** The user chose the address, so any is allowed, and its name is looked up as their other programs would. */
function createLocalTransport(): Transport {
  const resolve = async (name: string) =>
    (await lookup(name, { all: true }).catch(() => [])).map(({ address }) => address);
  const guard = new AddressGuard({ allowNetworks: ["0.0.0.0/0", "::/0"], allowHttp: true, resolve });
  return new Transport({ guard, timeoutMs: ANSWER_WITHIN_MS, maxIdleSockets: 0 });
}

/** An app that is not running uses up no retries: only its own refusals do. */
async function deliver(forwarder: Forwarder, transport: Transport, event: WireEvent, sequence: number): Promise<void> {
  const target = transport.target(forwarder.target.url, true);
  let refusals = 0;
  let reported: string | undefined;
  for (let number = 1; ; number++) {
    const attempt = { deliveryId: sequence, sequence, number, test: false, now: Date.now() };
    const { statusCode, error } = await transport.send(target, forwarder.buildRequest(event, attempt));
    forwarder.signal.throwIfAborted();
    if (statusCode !== null) refusals++;
    const status =
      kindOfStatus(statusCode) === "delivered" ? "succeeded" : refusals > RETRIES ? "exhausted" : "retrying";
    const answer = describeAnswer({ status_code: statusCode, error });
    if (status !== "retrying" || answer !== reported)
      forwarder.report({ event_id: event.id, type: event.type, status, answer });
    if (status !== "retrying") return;
    reported = answer;
    await wait(RETRY_PAUSE_MS, forwarder.signal);
  }
}

/** Posts each event in turn, as the server would, until the signal aborts. */
export async function forwardEvents(events: AsyncIterable<EventOf>, forwarder: Forwarder): Promise<void> {
  const transport = createLocalTransport();
  forwarder.signal.addEventListener("abort", () => void transport.close());
  let sequence = 0;
  try {
    for await (const event of events) await deliver(forwarder, transport, toWireEvent(event), ++sequence);
  } catch (error) {
    if (!forwarder.signal.aborted) throw error;
  }
}

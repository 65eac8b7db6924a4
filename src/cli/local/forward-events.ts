import { request } from "undici";
import type { EventOf } from "../../client/index.js";
import { wait } from "../../client/wait.js";
import { kindOfStatus } from "../../delivery/destinations/http/http-destination.js";
import type { TargetUrl } from "../../delivery/network/target-url.js";
import { parseMicros } from "../../protocol/time.js";
import type { RequestBuilder, WireEvent, WireRequest } from "../../protocol/wire.js";
import { describeAnswer } from "../delivery-view.js";
import { type Forwarded, RETRIES, RETRY_PAUSE_MS } from "./forwarding.js";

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

/** Waits minutes for an answer, since the app may be standing at a breakpoint. */
async function post({ target, signal }: Forwarder, { headers, body }: WireRequest) {
  try {
    const response = await request(target.url, { method: "POST", headers, body, signal, reset: true });
    void response.body.dump().catch(() => {});
    return { status_code: response.statusCode, error: null };
  } catch (error) {
    signal.throwIfAborted();
    const { code, message } = error as NodeJS.ErrnoException;
    return { status_code: null, error: `no answer (${code ?? message})` };
  }
}

/** An app that is not running uses up no retries: only its own refusals do. */
async function deliver(forwarder: Forwarder, event: WireEvent, sequence: number): Promise<void> {
  let refusals = 0;
  let reported: string | undefined;
  for (let number = 1; ; number++) {
    const attempt = { deliveryId: sequence, sequence, number, test: false, now: Date.now() };
    const result = await post(forwarder, forwarder.buildRequest(event, attempt));
    if (result.status_code !== null) refusals++;
    const status =
      kindOfStatus(result.status_code) === "delivered" ? "succeeded" : refusals > RETRIES ? "exhausted" : "retrying";
    const answer = describeAnswer(result);
    if (status !== "retrying" || answer !== reported)
      forwarder.report({ event_id: event.id, type: event.type, status, answer });
    if (status !== "retrying") return;
    reported = answer;
    await wait(RETRY_PAUSE_MS, forwarder.signal);
  }
}

/** Posts each event in turn, as the server would, until the signal aborts. */
export async function forwardEvents(events: AsyncIterable<EventOf>, forwarder: Forwarder): Promise<void> {
  let sequence = 0;
  try {
    for await (const event of events) await deliver(forwarder, toWireEvent(event), ++sequence);
  } catch (error) {
    if (!forwarder.signal.aborted) throw error;
  }
}

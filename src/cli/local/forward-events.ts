import { lookup } from "node:dns/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { EventOf } from "../../client/index.js";
import { wait } from "../../client/wait.js";
import { kindOfStatus } from "../../delivery/destinations/http/http-destination.js";
import { Transport } from "../../delivery/destinations/http/transport.js";
import { AddressGuard } from "../../delivery/network/address-guard.js";
import type { TargetUrl } from "../../delivery/network/target-url.js";
import { LIMITS } from "../../protocol/limits.js";
import { parseMicros } from "../../protocol/time.js";
import {
  createBatchBuilder,
  createRequestBuilder,
  type RequestBuilderOptions,
  type WireEvent,
} from "../../protocol/wire.js";
import { bodyText } from "../../protocol/wire-body.js";
import { describeAnswer } from "../delivery-view.js";
import { type Forwarded, RETRIES, RETRY_PAUSE_MS } from "./forwarding.js";

/** Minutes, since the app may be standing at a breakpoint. */
const ANSWER_WITHIN_MS = 300_000;

export interface Forwarder {
  target: TargetUrl;
  wire: RequestBuilderOptions;
  /** The most events in a request. Undefined for a webhook without `batch`. */
  batch: number | undefined;
  report: (forwarded: Forwarded) => void;
  signal: AbortSignal;
}

interface Delivery {
  id: number;
  sequence: number;
  event: WireEvent;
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

/** Groups the events that are waiting, within a batch's bounds. Like the server, it never waits for more. */
async function* inGroups(events: AsyncIterable<EventOf>, { wire, batch = 1 }: Forwarder): AsyncGenerator<Delivery[]> {
  const iterator = events[Symbol.asyncIterator]();
  const group: Delivery[] = [];
  let bytes = 0;
  for (let sequence = 1; ; sequence++) {
    const coming = iterator.next();
    if (group.length > 0 && !(await Promise.race([coming, nextTurn()]))) yield group.splice(0);
    const { done, value } = await coming;
    if (done) return;
    const event = toWireEvent(value);
    const size = Buffer.byteLength(bodyText(wire, event, sequence, false)) + ",".length;
    if (group.length > 0 && bytes + size > LIMITS.deliveryBatchBytes) yield group.splice(0);
    bytes = (group.length === 0 ? "[".length : bytes) + size;
    if (group.push({ id: sequence, sequence, event }) === batch) yield group.splice(0);
  }
}

function createPost({ target, wire, batch }: Forwarder, transport: Transport) {
  const [buildOne, buildBatch] = [createRequestBuilder(wire), createBatchBuilder(wire)];
  return (group: Delivery[], number: number) => {
    const { id, sequence, event } = group[0] as Delivery;
    const attempt = { deliveryId: id, sequence, number, test: false, now: Date.now() };
    return transport.send(
      transport.target(target.url, true),
      batch ? buildBatch(group, attempt) : buildOne(event, attempt),
    );
  };
}

/** An app that is not running uses up no retries: only its own refusals do. */
async function deliver(forwarder: Forwarder, post: ReturnType<typeof createPost>, group: Delivery[]): Promise<void> {
  let refusals = 0;
  let reported: string | undefined;
  for (let number = 1; ; number++) {
    const { statusCode, error } = await post(group, number);
    forwarder.signal.throwIfAborted();
    const delivered = kindOfStatus(statusCode) === "delivered";
    // Sent alone, an event that the app cannot take is the only one to be given up.
    if (!delivered && statusCode !== null && group.length > 1) {
      for (const delivery of group) await deliver(forwarder, post, [delivery]);
      return;
    }
    if (statusCode !== null) refusals++;
    const status = delivered ? "succeeded" : refusals > RETRIES ? "exhausted" : "retrying";
    const answer = describeAnswer({ status_code: statusCode, error });
    if (status !== "retrying" || answer !== reported) {
      for (const { event } of group) forwarder.report({ event_id: event.id, type: event.type, status, answer });
    }
    if (status !== "retrying") return;
    reported = answer;
    await wait(RETRY_PAUSE_MS, forwarder.signal);
  }
}

/** Posts the events in order, as the server would, until the signal aborts. */
export async function forwardEvents(events: AsyncIterable<EventOf>, forwarder: Forwarder): Promise<void> {
  const transport = createLocalTransport();
  forwarder.signal.addEventListener("abort", () => void transport.close());
  const post = createPost(forwarder, transport);
  try {
    for await (const group of inGroups(events, forwarder)) await deliver(forwarder, post, group);
  } catch (error) {
    if (!forwarder.signal.aborted) throw error;
  }
}

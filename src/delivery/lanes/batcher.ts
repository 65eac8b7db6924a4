import { LIMITS } from "../../protocol/limits.js";
import { bodyText } from "../../protocol/wire-body.js";
import type { AttemptResult } from "../../rules/attempt-result.js";
import { BYTES_PER_STEP } from "../../store/core/operation.js";
import type { QueuedDelivery } from "../../store/deliveries/read-queue.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { Deliveries } from "./attempt.js";
import type { LaneBuffer } from "./lane-buffer.js";

/** What a delivery adds to a batch's body, with the comma or bracket after it. */
function bytesInBody(config: DestinationConfig, { event, sequence, size }: QueuedDelivery): number {
  const unread = event.data === "" && config.settings.payload !== "thin" ? size : 0;
  return Buffer.byteLength(bodyText(config, event, sequence, false)) + unread + 1;
}

/** A retry goes alone so that its result is its own: others neither fail with it nor make it fail. */
const goesAlone = ({ isRetry, redeliveryId }: QueuedDelivery) => isRetry || redeliveryId !== undefined;

/**
 * Chooses the deliveries of each attempt: one, unless the webhook has `batch`. After a failure the size drops to one and
 * doubles with each success, which closes in on an event that the receiver cannot take.
 */
export class Batcher {
  #config: DestinationConfig | undefined;
  /** What the sizes below were learned of. They say nothing of another URL or other bounds. */
  #learnedOf = "";
  #size = 1;
  #maxBytes = 0;

  /** The most that an attempt may ever carry. */
  get maxEvents(): number {
    return this.#config?.settings.batch?.max_events ?? 1;
  }

  /** The most that the next attempt may carry. */
  get size(): number {
    return this.#size;
  }

  configure(config: DestinationConfig): void {
    const { settings, secrets } = config;
    this.#config = config;
    const subject = JSON.stringify([secrets.target.url, settings.batch]);
    if (subject === this.#learnedOf) return;
    this.#learnedOf = subject;
    this.#size = this.maxEvents;
    this.#maxBytes = settings.batch?.max_bytes ?? LIMITS.deliveryBatchBytes;
  }

  /** Takes the next attempt's deliveries from a buffer that is not empty. */
  take(buffer: LaneBuffer): Deliveries {
    const [first] = buffer.deliveries as Deliveries;
    if (first.isRetry) this.#size = 1;
    const taken = buffer.take(this.#size === 1 || goesAlone(first) ? 1 : this.#countFitting(buffer.deliveries));
    // The rest of an object's deliveries must wait until these have succeeded. They are read again then.
    const { queueKey } = taken.at(-1) as QueuedDelivery;
    while (queueKey !== null && buffer.deliveries[0]?.queueKey === queueKey) buffer.take(1);
    return taken.sort((a, b) => a.position - b.position) as Deliveries;
  }

  #countFitting(waiting: readonly QueuedDelivery[]): number {
    let [count, bodyBytes, dataBytes, logBytes] = [0, "[".length, 0, 0];
    for (const delivery of waiting) {
      bodyBytes += bytesInBody(this.#config as DestinationConfig, delivery);
      // A thin body is small, but its events' data is in memory all the same.
      dataBytes += delivery.size;
      if (bodyBytes > this.#maxBytes || dataBytes > LIMITS.deliveryBatchBytes || goesAlone(delivery)) break;
      // An attempt is recorded in one step, which rewrites the log of each of its deliveries.
      logBytes += delivery.logBytes ?? 0;
      if (logBytes > BYTES_PER_STEP) break;
      if (++count === this.#size) break;
    }
    return Math.max(1, count);
  }

  learn(kind: AttemptResult["kind"], sent: Deliveries): void {
    if (kind !== "delivered" && sent[0].redeliveryId !== undefined) return;
    if (kind === "delivered") this.#size = Math.min(2 * this.#size, this.maxEvents);
    else if (kind !== "too_large" || sent.length === 1) this.#size = 1;
    else {
      this.#size = Math.min(this.#size, Math.floor(sent.length / 2));
      // It is the bytes that are remembered. A count, halved down to one by a single large event, would stay there.
      const bytes = sent.reduce((sum, delivery) => sum + bytesInBody(this.#config as DestinationConfig, delivery), 0);
      this.#maxBytes = Math.min(this.#maxBytes, "[".length + Math.ceil(bytes / 2));
    }
  }
}

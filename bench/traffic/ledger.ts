import { setTimeout as sleep } from "node:timers/promises";
import type { EventShape } from "./events.js";

export type Order = "strict" | "per_object" | "none";

const STALL_LIMIT_MS = 20_000;

/**
 * What one run published and what arrived. Event `n` is due at the `fanOut` webhooks of its group,
 * which are numbered from `group * fanOut`.
 */
export class Ledger {
  readonly expected: number;
  arrived = 0;
  lastArrivalAt = 0;
  /** Milliseconds from sending to first arrival, in order of arrival. */
  readonly latencies: Float32Array;

  readonly #seen: Uint8Array;
  readonly #sentAt: Float64Array;
  /** For each acknowledged event, the first event that was sent after that, and so must arrive after it. */
  readonly #firstSentAfter: Float64Array;
  readonly #queues = new Map<number, { sequence: number; last: number; highest: number }>();
  #nextToSend = 0;
  #fault: string | undefined;

  constructor(
    readonly first: number,
    readonly count: number,
    private readonly shape: EventShape & { fanOut: number },
    private readonly order: Order,
  ) {
    this.expected = count * shape.fanOut;
    this.latencies = new Float32Array(this.expected);
    this.#seen = new Uint8Array(this.expected);
    this.#sentAt = new Float64Array(count);
    this.#firstSentAfter = new Float64Array(count).fill(Infinity);
  }

  /** `index` counts events from the start of the run. */
  sent(index: number, count: number) {
    this.#sentAt.fill(performance.now(), index, index + count);
    this.#nextToSend = index + count;
  }

  acknowledged(index: number, count: number) {
    this.#firstSentAfter.fill(this.#nextToSend, index, index + count);
  }

  received(webhook: number, n: number, sequence: number) {
    const { fanOut, groups, objects } = this.shape;
    const index = n - this.first;
    const slot = index * fanOut + (webhook % fanOut);
    // Delivery is at least once, so a repeat is no fault. It earns nothing either.
    if (index < 0 || this.#seen[slot] === 1) return;
    if (!(index < this.count) || Math.floor(webhook / fanOut) !== n % groups) {
      this.#fault ??= `Webhook ${webhook} got event ${n}, which was not published to it.`;
      return;
    }
    this.#seen[slot] = 1;
    this.lastArrivalAt = performance.now();
    this.latencies[this.arrived++] = this.lastArrivalAt - (this.#sentAt[index] ?? 0);
    if (this.order === "strict") this.#checkOrder(webhook, index, sequence);
    if (this.order === "per_object") this.#checkOrder(webhook * objects + (n % objects), index, sequence);
  }

  /** Waits for every delivery, or for the first `wanted`. Throws if one is lost, misrouted or out of order. */
  async complete(wanted = this.expected) {
    const waitingSince = performance.now();
    while (this.arrived < wanted && !this.#fault) {
      if (performance.now() - Math.max(waitingSince, this.lastArrivalAt) > STALL_LIMIT_MS) {
        throw new Error(`${wanted - this.arrived} of ${wanted} deliveries never arrived.`);
      }
      await sleep(20);
    }
    if (this.#fault) throw new Error(this.#fault);
  }

  /** The sender's own sequence numbers could agree with a wrong order, so the publisher's view is checked too. */
  #checkOrder(key: number, index: number, sequence: number) {
    const queue = this.#queues.get(key);
    if (!queue) return void this.#queues.set(key, { sequence, last: index, highest: index });

    const batchOf = (event: number) => Math.floor(event / this.shape.batch);
    if (this.order === "strict" ? sequence !== queue.sequence + 1 : sequence <= queue.sequence) {
      this.#fault ??= `Sequence ${sequence} arrived after ${queue.sequence}.`;
    } else if (queue.highest >= (this.#firstSentAfter[index] ?? Infinity)) {
      this.#fault ??= `Event ${index} arrived after event ${queue.highest}, which was published later.`;
    } else if (queue.last > index && batchOf(queue.last) === batchOf(index)) {
      this.#fault ??= `Event ${index} arrived after event ${queue.last}, which followed it in its batch.`;
    }
    queue.sequence = sequence;
    queue.last = index;
    queue.highest = Math.max(queue.highest, index);
  }
}

import type { QueuedDelivery } from "../store/deliveries/read-queue.js";
import type { Budgets } from "./budgets.js";

/** Roughly what a delivery takes in memory apart from its data. */
const OVERHEAD_BYTES = 400;

export function weightOf(delivery: QueuedDelivery): number {
  return delivery.event.data.length + OVERHEAD_BYTES;
}

/** The deliveries that a lane will send next, counted against the budget of all lanes. */
export class LaneBuffer {
  #deliveries: QueuedDelivery[] = [];
  #bytes = 0;
  /** Of the latest delivery: a guess at how many fit in a page. */
  typicalWeight = 16 * 1024;

  constructor(private readonly budgets: Budgets) {}

  get deliveries(): readonly QueuedDelivery[] {
    return this.#deliveries;
  }

  get length(): number {
    return this.#deliveries.length;
  }

  get freeBytes(): number {
    return Math.max(0, this.budgets.laneBytes - this.#bytes);
  }

  /** Low enough to read ahead, so that the next page is there before this one ends. */
  get isLow(): boolean {
    return this.#bytes <= this.budgets.laneBytes / 4;
  }

  push(delivery: QueuedDelivery): void {
    this.#deliveries.push(delivery);
    this.typicalWeight = weightOf(delivery);
    this.#count(this.typicalWeight);
  }

  shift(): QueuedDelivery | undefined {
    const delivery = this.#deliveries.shift();
    if (delivery) this.#count(-weightOf(delivery));
    return delivery;
  }

  clear(): void {
    this.#deliveries = [];
    this.#count(-this.#bytes);
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    this.budgets.buffered += bytes;
  }
}

import type { QueuedDelivery } from "../../store/deliveries/read-queue.js";
import { type Budgets, SMALL_DATA_BYTES, weightOf } from "./budgets.js";

/** Taking from the front of a longer array is slow. */
const LONGEST = 10_000;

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

  /** Whether it holds fewer than `count`, and has room for more. */
  lacks(count: number): boolean {
    return this.length < count && (this.length === 0 || this.freeBytes >= this.typicalWeight);
  }

  /** Whether to take a delivery from its publish. While memory is plentiful, a burst may go beyond the lane's share. */
  hasRoomFor({ event, size }: QueuedDelivery): boolean {
    if (this.length === 0 && size <= SMALL_DATA_BYTES) return true;
    return (this.budgets.isPlentiful && this.length < LONGEST) || weightOf(event) <= this.freeBytes;
  }

  push(delivery: QueuedDelivery): void {
    this.#deliveries.push(delivery);
    this.typicalWeight = weightOf(delivery.event);
    this.#bytes += this.typicalWeight;
    this.budgets.hold(delivery.event);
  }

  /** Removes that many from the front. */
  take(count: number): QueuedDelivery[] {
    const taken = count === 1 ? [this.#deliveries.shift() as QueuedDelivery] : this.#deliveries.splice(0, count);
    for (const { event } of taken) {
      this.#bytes -= weightOf(event);
      this.budgets.letGo(event);
    }
    return taken;
  }

  clear(): void {
    for (const { event } of this.#deliveries) this.budgets.letGo(event);
    this.#deliveries = [];
    this.#bytes = 0;
  }
}

import type { QueuePage } from "../../store/deliveries/read-queue.js";
import { QueueReader } from "./queue-reader.js";

/** `per_object` and `none`: the store marks the deliveries that may go, and this asks for a few that the lane lacks. */
export class ParallelReader extends QueueReader {
  readonly isSerial = false;
  /** The receiver seems to be down, so one attempt at a time finds out whether it is back. */
  #probing = false;

  width(maxInFlight: number): number {
    if (!this.#probing) return maxInFlight;
    return this.host.held.size === 0 ? 1 : 0;
  }

  /** Only the store knows whether an earlier delivery of its object still waits. */
  offer(): void {
    this.readAgain("end");
  }

  /** That lets its object's next delivery go, and shows that the receiver is up. */
  afterSuccess(): void {
    this.afterRead(() => {
      this.#probing = false;
      this.beyond = "more";
    });
  }

  protected nextPage(width: number, batchSize: number) {
    if (!this.buffer.lacks(Math.ceil(width / 2) * batchSize)) return undefined;
    const known = [...this.host.held.values(), ...this.buffer.deliveries];
    const heldQueues = [...new Set(known.flatMap(({ queueKey }) => queueKey ?? []))];
    return {
      after: 0,
      held: known.map(({ id }) => id),
      heldQueues,
      limit: 2 * width * batchSize,
      mostPerObject: batchSize,
    };
  }

  protected took({ probing }: QueuePage): void {
    this.#probing = probing;
  }
}

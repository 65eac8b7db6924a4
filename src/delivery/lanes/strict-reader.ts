import type { QueuedDelivery, QueuePage } from "../../store/deliveries/read-queue.js";
import { QueueReader } from "./queue-reader.js";

/** Strict order: walks the queue by position, ahead of what has been sent. */
export class StrictReader extends QueueReader {
  readonly isSerial = true;
  /** The last position that has been taken in. */
  #cursor = 0;

  width(): number {
    return 1;
  }

  /** Takes it if it is the very next one and there is room, which spares a read. Otherwise it is read in its turn. */
  offer(delivery: QueuedDelivery, previous: number): void {
    this.afterRead(() => {
      if (delivery.position <= this.#cursor || this.beyond !== "end") return;
      if (previous === this.#cursor && this.buffer.hasRoomFor(delivery)) {
        this.buffer.push(delivery);
        this.#cursor = delivery.position;
      } else this.beyond = "more";
    });
  }

  /** It may have been the last of a backlog from before a change of ordering, which the rest was waiting for. */
  afterSuccess(): void {
    this.readAgain("blocked");
  }

  protected nextPage(_width: number, batchSize: number) {
    if (!this.buffer.isLow && !this.buffer.lacks(2 * batchSize)) return undefined;
    return { after: this.#cursor, held: [], heldQueues: [], limit: Number.POSITIVE_INFINITY, mostPerObject: 1 };
  }

  protected took({ deliveries, beyond, tail }: QueuePage): void {
    this.#cursor = Math.max(this.#cursor, deliveries.at(-1)?.position ?? 0, beyond === "end" ? tail : 0);
  }
}

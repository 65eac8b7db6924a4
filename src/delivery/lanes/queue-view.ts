import type { Ordering } from "../../protocol/api/webhook-settings.js";
import type { QueuedDelivery, QueuePage, QueueRequest } from "../../store/deliveries/read-queue.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { Store } from "../../store/store.js";
import type { Clock } from "../clock.js";
import type { Destination, OpenDestination } from "../destinations/destination.js";
import { type Budgets, SMALL_DATA_BYTES } from "./budgets.js";
import { LaneBuffer } from "./lane-buffer.js";
import type { Pacer } from "./pacer.js";

const MOST_PER_PAGE = 500;

export interface ViewContext {
  store: Store;
  budgets: Budgets;
  clock: Clock;
  openDestination: OpenDestination;
}

interface ViewingLane {
  held: ReadonlyMap<number, Pick<QueuedDelivery, "id" | "queueKey">>;
  pacer: Pacer;
  advance(): void;
  hadOwnTrouble(error: unknown): void;
}

/** What a lane knows of its webhook and of the front of its queue. It is only a cache of the store. */
export class QueueView {
  readonly buffer: LaneBuffer;
  to: { config: DestinationConfig; destination: Destination } | undefined;
  ordering: Ordering = "strict";
  probing = false;
  failing = false;
  /** Rises each time the view forgets, which voids the reads and attempts that were planned. */
  epoch = 0;
  /** Nothing may be read or sent until all that the lane holds is recorded. */
  mustEmpty = false;
  /** In strict order: the last position that has been taken in. */
  #cursor = 0;
  #beyond: QueuePage["beyond"] = "more";
  /** While a page is being read: what happened meanwhile, to be done again once it is in. */
  #duringRead: (() => void)[] | undefined;
  #cancelWake: (() => void) | undefined;

  constructor(
    private readonly webhookId: number,
    private readonly context: ViewContext,
    private readonly lane: ViewingLane,
  ) {
    this.buffer = new LaneBuffer(context.budgets);
  }

  get isDrained(): boolean {
    return this.buffer.length === 0 && !this.#duringRead && !this.#cancelWake && this.#beyond === "end";
  }

  get isStopped(): boolean {
    return !this.#duringRead && this.#beyond === "stopped";
  }

  /** Reads on if the buffer is low for a lane with this many attempts at once. */
  fill(width: number): void {
    if (this.#duringRead || this.#beyond !== "more") return;
    if (this.ordering === "strict" ? this.buffer.isLow : this.buffer.length < width / 2) void this.#read(width);
  }

  /** Takes a delivery straight from its publish, if it is the very next one and there is room. Otherwise reads it. */
  offer(delivery: QueuedDelivery, previous: number): void {
    // Only strict order has a use for it, and a delivery that waits for a read keeps its data in memory.
    if (this.ordering !== "strict") return this.readAgainIf("end");
    this.#afterRead(() => {
      if (delivery.position <= this.#cursor || this.#beyond !== "end") return;
      if (this.ordering === "strict" && previous === this.#cursor && this.buffer.hasRoomFor(delivery)) {
        this.buffer.push(delivery);
        this.#cursor = delivery.position;
      } else this.#beyond = "more";
    });
  }

  readAgainIf(beyond: QueuePage["beyond"] | undefined): void {
    this.#afterRead(() => {
      if (beyond === undefined || beyond === this.#beyond) this.#beyond = "more";
    });
  }

  /** `change` must start no read itself, or the changes that waited behind it would each wait for another. */
  #afterRead(change: () => void): void {
    if (this.#duringRead) this.#duringRead.push(change);
    else change();
    this.lane.advance();
  }

  forget(): void {
    this.epoch++;
    this.probing = false;
    this.buffer.clear();
    this.#cursor = 0;
    this.#beyond = "more";
    this.#wakeAt(undefined);
    // Strict order starts again from the head, which is known only once all that was sent is recorded.
    this.mustEmpty ||= this.ordering === "strict";
  }

  #wakeAt(time: number | undefined): void {
    const { clock } = this.context;
    this.#cancelWake?.();
    this.#cancelWake =
      time === undefined
        ? undefined
        : clock.after(time - clock.now(), () => {
            this.#cancelWake = undefined;
            this.readAgainIf(undefined);
          });
  }

  #request(width: number): QueueRequest {
    const maxBytes = this.buffer.freeBytes;
    const strict = this.ordering === "strict";
    const held = strict ? [] : [...this.lane.held.values(), ...this.buffer.deliveries];
    const fitting = Math.ceil(maxBytes / this.buffer.typicalWeight);
    return {
      webhookId: this.webhookId,
      version: this.to?.config.version,
      after: this.#cursor,
      held: held.map((delivery) => delivery.id),
      heldQueues: held.flatMap((delivery) => delivery.queueKey ?? []),
      limit: Math.max(1, Math.min(fitting, strict ? MOST_PER_PAGE : 2 * width)),
      maxBytes,
      maxInlineBytes: Math.max(SMALL_DATA_BYTES, Math.floor(maxBytes / 4)),
    };
  }

  async #read(width: number): Promise<void> {
    const { store, budgets } = this.context;
    const orgId = this.to?.config.orgId ?? 0;
    const epoch = this.epoch;
    const meanwhile: (() => void)[] = [];
    const request = this.#request(width);
    this.#duringRead = meanwhile;
    await budgets.reads.acquire(orgId, 1);
    try {
      const page = epoch === this.epoch ? await store.run("readQueue", request) : undefined;
      if (epoch === this.epoch) this.#takeIn(page, request);
    } catch (error) {
      this.lane.hadOwnTrouble(error);
    }
    budgets.reads.release(orgId, 1);
    this.#duringRead = undefined;
    for (const action of meanwhile) action();
    this.lane.advance();
  }

  #takeIn(page: QueuePage | undefined, request: QueueRequest): void {
    if (!page) {
      this.forget();
      this.#beyond = "stopped";
      return;
    }
    const hadWork = request.after > 0 || request.held.length > 0;
    if (page.config) {
      const { config } = page;
      this.to = { config, destination: this.context.openDestination(config) };
      this.lane.pacer.setRate(config.settings.rate_limit);
      // Another server has changed the webhook, and word of that is still on its way.
      if (request.after > 0 || this.buffer.length > 0) return this.forget();
    }
    // Such a page says nothing of the ordering in which the backlog will go on.
    if (page.beyond === "stopped") {
      this.#beyond = "stopped";
      return;
    }
    if (
      hadWork &&
      (page.deliveries[0]?.redeliveryId !== undefined || (page.ordering === "strict") !== (this.ordering === "strict"))
    ) {
      this.mustEmpty = true;
      return this.forget();
    }

    this.ordering = page.ordering;
    this.probing = page.probing && page.ordering !== "strict";
    this.failing = page.failing;
    this.#beyond = page.beyond;
    this.#wakeAt(page.wakeAt);
    for (const delivery of page.deliveries) this.buffer.push(delivery);
    if (page.ordering === "strict") {
      this.#cursor = Math.max(
        this.#cursor,
        page.deliveries.at(-1)?.position ?? 0,
        page.beyond === "end" ? page.tail : 0,
      );
    }
  }
}

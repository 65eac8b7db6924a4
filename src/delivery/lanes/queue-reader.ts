import type { QueuedDelivery, QueuePage, QueueRequest } from "../../store/deliveries/read-queue.js";
import type { Clock } from "../clock.js";
import { type Budgets, SMALL_DATA_BYTES } from "./budgets.js";
import { LaneBuffer } from "./lane-buffer.js";

const MOST_PER_PAGE = 512;

export type PageRequest = Omit<QueueRequest, "orgId" | "webhookId" | "version">;

/** What a reader needs of its lane. */
export interface ReaderHost {
  budgets: Budgets;
  clock: Clock;
  /** The deliveries that are in flight, or sent and not yet recorded. */
  held: ReadonlyMap<number, Pick<QueuedDelivery, "id" | "queueKey">>;
  /** Gives nothing if the read failed, or if the reader has been replaced meanwhile. */
  read(request: PageRequest): Promise<QueuePage | undefined>;
  advance(): void;
}

/**
 * Keeps the front of a webhook's queue in memory, for its lane to send. It is only a cache of the store: whenever it
 * may be wrong, the lane closes it and makes a new one. There is one subclass for each kind of ordering.
 */
export abstract class QueueReader {
  readonly buffer: LaneBuffer;
  /** What the store has after the last page. */
  protected beyond: QueuePage["beyond"] = "more";
  /** Set while a page is being read: the news that came meanwhile, which that page may or may not include. */
  #duringRead: (() => void)[] | undefined;
  #cancelWake: (() => void) | undefined;
  #closed = false;
  #wasCutShort = false;

  constructor(protected readonly host: ReaderHost) {
    this.buffer = new LaneBuffer(host.budgets);
  }

  /** Whether deliveries go one after another. If so, what may go next is known without recording each success. */
  abstract readonly isSerial: boolean;
  /** How many attempts may be in flight now. */
  abstract width(maxInFlight: number): number;
  /** A delivery straight from its publish. `previous` is the position before it. */
  abstract offer(delivery: QueuedDelivery, previous: number): void;
  /** The store has recorded a success. */
  abstract afterSuccess(): void;
  /** Where the next page starts and how long it is, or nothing if the buffer holds enough. */
  protected abstract nextPage(
    width: number,
    batchSize: number,
  ): Omit<PageRequest, "maxBytes" | "maxInlineBytes"> | undefined;
  protected abstract took(page: QueuePage): void;

  get isDrained(): boolean {
    return this.buffer.length === 0 && !this.#duringRead && !this.#cancelWake && this.beyond === "end";
  }

  get isStopped(): boolean {
    return !this.#duringRead && this.beyond === "stopped";
  }

  /** Whether an attempt can be made up. A batch waits for a backlog to be read, but never for events yet to come. */
  canFill(batchSize: number): boolean {
    return this.buffer.length > 0 && !(this.#wasCutShort && this.buffer.lacks(batchSize));
  }

  /** Starts to read a page, if the buffer is low and the store may have more. */
  fill(width: number, batchSize: number): void {
    const next = !this.#duringRead && this.beyond === "more" && this.nextPage(width, batchSize);
    if (!next) return;
    const maxBytes = this.buffer.freeBytes;
    const limit = Math.max(1, Math.min(Math.ceil(maxBytes / this.buffer.typicalWeight), next.limit, MOST_PER_PAGE));
    void this.#read({ ...next, limit, maxBytes, maxInlineBytes: Math.max(SMALL_DATA_BYTES, Math.floor(maxBytes / 4)) });
  }

  /** The store may have more to send. With `only`, that matters only if the last page ended for that reason. */
  readAgain(only?: QueuePage["beyond"]): void {
    this.afterRead(() => {
      if (only === undefined || only === this.beyond) this.beyond = "more";
    });
  }

  close(): void {
    this.#closed = true;
    this.buffer.clear();
    this.#cancelWake?.();
  }

  /** Applies news now or, if a page is on its way, after that page, which would otherwise overwrite it. */
  protected afterRead(change: () => void): void {
    if (this.#duringRead) this.#duringRead.push(change);
    else change();
    this.host.advance();
  }

  async #read(request: PageRequest): Promise<void> {
    const meanwhile: (() => void)[] = [];
    this.#duringRead = meanwhile;
    const page = await this.host.read(request);
    if (this.#closed) return;
    if (page) {
      this.beyond = page.beyond;
      this.#wasCutShort = page.beyond === "more";
      if (page.beyond === "stopped") this.buffer.clear();
      this.#wakeAt(page.wakeAt);
      for (const delivery of page.deliveries) this.buffer.push(delivery);
      this.took(page);
    }
    this.#duringRead = undefined;
    for (const change of meanwhile) change();
    this.host.advance();
  }

  #wakeAt(time: number | undefined): void {
    const { clock } = this.host;
    this.#cancelWake?.();
    this.#cancelWake = undefined;
    if (time === undefined) return;
    this.#cancelWake = clock.after(time - clock.now(), () => {
      this.#cancelWake = undefined;
      this.readAgain();
    });
  }
}

import { NO_ORG } from "../../fairness/turns.js";
import type { Ordering } from "../../protocol/api/webhook-settings.js";
import { LIMITS } from "../../protocol/limits.js";
import type { QueuedDelivery, QueuePage } from "../../store/deliveries/read-queue.js";
import type { FinishedAttempt } from "../../store/deliveries/record.js";
import type { OpenDestination } from "../destinations/destination.js";
import { type AttemptContext, type AttemptPlan, type Deliveries, makeAttempt } from "./attempt.js";
import { Batcher } from "./batcher.js";
import { Pacer } from "./pacer.js";
import { ParallelReader } from "./parallel-reader.js";
import type { PageRequest, QueueReader } from "./queue-reader.js";
import type { Recorder } from "./recorder.js";
import { StrictReader } from "./strict-reader.js";

/** A crash repeats what is sent but not recorded, so a lane waits at this many deliveries, or full batches if more. */
const MOST_UNRECORDED = { deliveries: 100, batches: 3 };
/** In strict order successes gather, and each so many are recorded while the next are sent. */
const RECORD_EVERY = MOST_UNRECORDED.deliveries / 2;

export interface LaneContext extends AttemptContext {
  recorder: Recorder;
  openDestination: OpenDestination;
  /** False while this server cannot be sure that the webhook is still its own to send. */
  mayStart(): boolean;
  onAttempt(attempt: FinishedAttempt, deliveries: readonly QueuedDelivery[]): void;
  onError(error: unknown): void;
  /** The lane has nothing more to do until its webhook changes. */
  onFinished(lane: Lane): void;
}

/**
 * Sends one webhook's deliveries: takes them from its reader, makes attempts, and hands those to the recorder.
 * It knows no retry policy. After anything but a success it lets the store decide, and starts over with a new reader.
 */
export class Lane {
  readonly #pacer: Pacer;
  readonly #batcher = new Batcher();
  #reader: QueueReader;
  /** These three are as the latest page gave them. */
  #webhook: Pick<AttemptPlan, "config" | "destination"> | undefined;
  #ordering: Ordering = "strict";
  #failing = false;
  /** The deliveries that are in flight, or sent and not yet recorded. */
  readonly #held = new Map<number, Pick<QueuedDelivery, "id" | "queueKey">>();
  #orgId: number | undefined;
  #inFlight = 0;
  /** Finished attempts that the store must judge before anything more is sent. */
  #unjudged = 0;
  /** Nothing may be read or sent until all that the lane holds is recorded. */
  #mustEmpty = false;
  /** A batch has left the buffer and waits for a budget. None counts its memory until then, so the lane takes no more. */
  #isBatchWaiting = false;
  #isAdvanceDue = false;
  #onClosed: (() => void) | undefined;
  /** Cleared by the dispatcher, which drops lanes that stay unused. */
  used = true;

  constructor(
    readonly webhookId: number,
    private readonly context: LaneContext,
  ) {
    this.#pacer = new Pacer(context, () => this.#advance());
    this.#reader = this.#newReader();
  }

  get isIdle(): boolean {
    return this.#held.size === 0 && this.#reader.isDrained && this.#pacer.isFresh;
  }

  /** A delivery straight from its publish. `previous` is the position before it. */
  offer(delivery: QueuedDelivery, previous: number): void {
    this.used = true;
    this.#reader.offer(delivery, previous);
  }

  /** The store has new deliveries. */
  wake(): void {
    this.#reader.readAgain("end");
  }

  /** The webhook, or its queue, has changed. Drops all that was read, and the attempts that have not yet begun. */
  refresh(): void {
    this.#pacer.dropRateWait();
    this.#reader.close();
    this.#reader = this.#newReader();
    // A serial reader starts at the first waiting delivery, and would meet again what is sent but not recorded.
    this.#mustEmpty ||= this.#reader.isSerial;
    this.#advance();
  }

  recorded(attempt: FinishedAttempt): void {
    for (const { id } of attempt.deliveries) this.#held.delete(id);
    if (!needsJudging(attempt)) return this.#reader.afterSuccess();
    this.#unjudged--;
    this.refresh();
  }

  /** Starts nothing more. Resolves once what is in flight has been recorded. */
  close(): Promise<void> {
    return new Promise((resolve) => {
      this.#onClosed = resolve;
      this.#pacer.close();
      this.refresh();
    });
  }

  #newReader(): QueueReader {
    const { budgets, clock } = this.context;
    return new (this.#ordering === "strict" ? StrictReader : ParallelReader)({
      ...{ budgets, clock, held: this.#held },
      read: (request) => this.#read(request),
      advance: () => (this.#batcher.maxEvents === 1 ? this.#advance() : this.#advanceSoon()),
    });
  }

  /** The events of one commit are offered one by one, and the first must not leave in a batch of its own. */
  #advanceSoon(): void {
    if (this.#isAdvanceDue) return;
    this.#isAdvanceDue = true;
    queueMicrotask(() => {
      this.#isAdvanceDue = false;
      this.#advance();
    });
  }

  /** Does whatever can be done now. Every change of state ends here. */
  #advance(): void {
    if (this.#unjudged > 0) return;
    if ((this.#mustEmpty || this.#onClosed) && this.#held.size > 0) return this.context.recorder.hurry(this.webhookId);
    this.#mustEmpty = false;
    if (this.#onClosed) return this.#onClosed();
    if (this.#pacer.isWaiting) return;

    const reader = this.#reader;
    const batcher = this.#batcher;
    const { maxEvents } = batcher;
    const maxInFlight = this.#webhook?.config.settings.max_in_flight ?? 1;
    const width = reader.width(Math.min(maxInFlight, Math.floor(LIMITS.deliveriesInFlight / maxEvents)));
    const mostHeld =
      Math.max(MOST_UNRECORDED.deliveries, MOST_UNRECORDED.batches * maxEvents) + (width - 1) * maxEvents;
    const mayHoldMore = () => this.#held.size + batcher.size <= mostHeld;
    while (this.#inFlight < width && !this.#isBatchWaiting && mayHoldMore() && reader.canFill(batcher.size)) {
      if (!this.#pacer.takeTurn()) return;
      void this.#attempt(batcher.take(reader.buffer));
    }

    // The lane is at its limit with nothing in flight, so only the recorder can let it go on.
    if (this.#inFlight === 0 && !mayHoldMore()) this.context.recorder.hurry(this.webhookId);
    if (reader.isStopped && this.#held.size === 0) return this.context.onFinished(this);
    if (!this.#isBatchWaiting) reader.fill(width, batcher.size);
  }

  async #read(request: PageRequest): Promise<QueuePage | undefined> {
    const { store, budgets } = this.context;
    const { webhookId } = this;
    const reader = this.#reader;
    try {
      // The read counts against its org's share, so that is found first. Many lanes ask in one step.
      this.#orgId ??= (await store.run("findOrgOfWebhook", webhookId)) ?? NO_ORG;
      const orgId = this.#orgId;
      await budgets.reads.acquire(orgId, 1);
      const asked = { ...request, orgId, webhookId, version: this.#webhook?.config.version };
      const reading = reader === this.#reader ? store.run("readQueue", asked) : Promise.resolve(undefined);
      const page = await reading.finally(() => budgets.reads.release(orgId, 1));
      if (!page || reader !== this.#reader) return undefined;
      if (this.#takeIn(page, request)) return page;
      this.refresh();
    } catch (error) {
      this.#hadOwnTrouble(error);
    }
    return undefined;
  }

  /** Learns what a page says of the webhook. False if the lane must then start over with a new reader. */
  #takeIn({ config, ...page }: QueuePage, request: PageRequest): boolean {
    if (config) {
      this.#webhook = { config, destination: this.context.openDestination(config) };
      this.#batcher.configure(config);
      this.#pacer.setRate(config.settings.rate_limit);
      // Another server has changed the webhook since the earlier pages, and word of that is still on its way.
      if (request.after > 0 || this.#reader.buffer.length > 0) return false;
    }
    this.#failing = page.failing;
    this.#ordering = page.ordering ?? this.#ordering;
    // What was sent under one kind of ordering must end before the other kind begins.
    this.#mustEmpty = (this.#ordering === "strict") !== this.#reader.isSerial;
    return !this.#mustEmpty;
  }

  async #attempt(deliveries: Deliveries): Promise<void> {
    const { context, webhookId } = this;
    const reader = this.#reader;
    for (const { id, queueKey } of deliveries) this.#held.set(id, { id, queueKey });
    const yields = this.#failing || this.#inFlight > 0;
    this.#inFlight++;
    const { config, destination } = this.#webhook as Pick<AttemptPlan, "config" | "destination">;
    const ordering = deliveries[0].redeliveryId === undefined ? this.#ordering : config.settings.ordering;
    const attempt = await makeAttempt(context, {
      webhookId,
      config,
      destination,
      deliveries,
      ordering,
      yields,
      waitFor: async (budget) => {
        if (deliveries.length === 1) return budget;
        this.#isBatchWaiting = true;
        await budget;
        this.#isBatchWaiting = false;
        this.#advanceSoon();
      },
      isStillWanted: () => reader === this.#reader && context.mayStart(),
    }).catch((error) => this.#hadOwnTrouble(error));
    this.#inFlight--;
    this.used = true;
    if (!attempt) {
      for (const { id } of deliveries) this.#held.delete(id);
      // A newer reader is kept. Replacing it would cancel its attempts, each of which would replace the next, for ever.
      return reader === this.#reader ? this.refresh() : this.#reader.readAgain();
    }

    if (needsJudging(attempt)) this.#unjudged++;
    this.#failing = attempt.result.kind !== "delivered";
    this.#batcher.learn(attempt.result.kind, deliveries);
    context.onAttempt(attempt, deliveries);
    const isUrgent = needsJudging(attempt) || !reader.isSerial || this.#held.size % RECORD_EVERY < deliveries.length;
    context.recorder.add({ attempt, lane: this }, isUrgent);
    this.#advance();
  }

  #hadOwnTrouble(error: unknown): undefined {
    this.context.onError(error);
    this.#pacer.backOff();
  }
}

/** Whether what may go next depends on what the store makes of this attempt. */
function needsJudging(attempt: FinishedAttempt): boolean {
  return attempt.result.kind !== "delivered" || attempt.redeliveryId !== undefined;
}

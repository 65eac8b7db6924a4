import type { Ordering } from "../protocol/api/webhook-settings.js";
import { isSuccess } from "../rules/retry-policy.js";
import type { QueuedDelivery, QueuePage, QueueRequest } from "../store/deliveries/read-queue.js";
import type { Outcome } from "../store/deliveries/record.js";
import type { Store } from "../store/store.js";
import type { Destination } from "../store/webhooks/webhook-rows.js";
import { makeAttempt } from "./attempt.js";
import { type Budgets, SMALL_DATA_BYTES } from "./budgets.js";
import type { Clock } from "./clock.js";
import { LaneBuffer, weightOf } from "./lane-buffer.js";
import { Pacer } from "./pacer.js";
import type { Recorder } from "./recorder.js";
import type { Send } from "./sender.js";

/** A crash repeats what is sent but not recorded, so a lane waits at this many. It asks for a record at half. */
const MOST_UNRECORDED = 100;
const MOST_PER_PAGE = 500;

export interface LaneContext {
  store: Store;
  budgets: Budgets;
  clock: Clock;
  recorder: Recorder;
  createSend(destination: Destination): Send;
  mayStart(): boolean;
  onAttempt(outcome: Outcome, delivery: QueuedDelivery): void;
  onError(error: unknown): void;
  /** The lane has nothing more to do until its webhook changes. */
  onFinished(lane: Lane): void;
}

/**
 * Sends one webhook's deliveries. It is only a cache of the queue in the store: after anything but a success it
 * forgets what it knew and reads again.
 */
export class Lane {
  readonly #buffer: LaneBuffer;
  readonly #pacer: Pacer;
  /** The deliveries that are in flight, or sent and not yet recorded. */
  readonly #held = new Map<number, Pick<QueuedDelivery, "id" | "queueKey">>();
  #inFlight = 0;
  #to: { destination: Destination; send: Send } | undefined;
  #ordering: Ordering = "strict";
  #probing = false;
  #failing = false;
  /** In strict order: the last position that this lane has taken in. */
  #cursor = 0;
  #beyond: QueuePage["beyond"] = "more";
  /** While a page is being read: what happened meanwhile, to be done again once it is in. */
  #duringRead: (() => void)[] | undefined;
  /** Rises each time the lane forgets, which voids the reads and attempts that it had planned. */
  #epoch = 0;
  /** Outcomes that must be recorded before anything more is sent. */
  #unsettled = 0;
  #mustEmpty = false;
  #cancelWake: (() => void) | undefined;
  #onClosed: (() => void) | undefined;
  /** Cleared by the dispatcher, which drops lanes that stay unused. */
  used = true;

  constructor(
    readonly webhookId: number,
    private readonly context: LaneContext,
  ) {
    this.#buffer = new LaneBuffer(context.budgets);
    this.#pacer = new Pacer(context, () => this.#advance());
  }

  get isIdle(): boolean {
    const hasWork = this.#held.size > 0 || this.#buffer.length > 0 || this.#duringRead || this.#cancelWake;
    return !hasWork && this.#beyond === "end" && this.#pacer.isFresh;
  }

  /** Takes a delivery straight from its publish, if it is the very next one and there is room. Otherwise reads it. */
  offer(delivery: QueuedDelivery, previous: number): void {
    this.used = true;
    if (this.#duringRead) return void this.#duringRead.push(() => this.offer(delivery, previous));
    if (delivery.position <= this.#cursor) return;
    const isNext = this.#ordering === "strict" && this.#beyond === "end" && previous === this.#cursor;
    const fits =
      weightOf(delivery) <= this.#buffer.freeBytes || (this.#buffer.length === 0 && delivery.size <= SMALL_DATA_BYTES);
    if (!isNext || !fits) return this.wake();
    this.#buffer.push(delivery);
    this.#cursor = delivery.position;
    this.#advance();
  }

  /** The store has new deliveries. */
  wake(): void {
    this.#readAgainIf("end");
  }

  /** The webhook, or its queue, has changed. */
  refresh(): void {
    this.#pacer.dropRateWait();
    this.#forget();
    this.#advance();
  }

  recorded(outcome: Outcome): void {
    this.#held.delete(outcome.deliveryId);
    if (needsSettling(outcome)) {
      this.#unsettled--;
      this.refresh();
    } else if (this.#ordering === "strict") this.#readAgainIf("blocked");
    else this.#readAgainIf(undefined);
  }

  /** Starts nothing more. Resolves once what is in flight has been recorded. */
  close(): Promise<void> {
    return new Promise((resolve) => {
      this.#onClosed = resolve;
      this.#pacer.close();
      this.refresh();
    });
  }

  #readAgainIf(beyond: QueuePage["beyond"] | undefined): void {
    if (this.#duringRead) this.#duringRead.push(() => this.#readAgainIf(beyond));
    else if (beyond === undefined || beyond === this.#beyond) this.#beyond = "more";
    this.#advance();
  }

  #forget(): void {
    this.#epoch++;
    this.#buffer.clear();
    this.#cursor = 0;
    this.#beyond = "more";
    this.#wakeAt(undefined);
    // Strict order starts again from the head, which is known only once all that was sent is recorded.
    this.#mustEmpty ||= this.#ordering === "strict" || this.#onClosed !== undefined;
  }

  #wakeAt(time: number | undefined): void {
    const { clock } = this.context;
    this.#cancelWake?.();
    this.#cancelWake =
      time === undefined
        ? undefined
        : clock.after(time - clock.now(), () => {
            this.#cancelWake = undefined;
            this.#readAgainIf(undefined);
          });
  }

  get #width(): number {
    return this.#ordering === "strict" || this.#probing ? 1 : (this.#to?.destination.settings.max_in_flight ?? 1);
  }

  /** Does whatever can be done now. Every change of state ends here. */
  #advance(): void {
    if (this.#unsettled > 0) return;
    if (this.#mustEmpty && this.#held.size > 0) return this.context.recorder.hurry();
    this.#mustEmpty = false;
    if (this.#onClosed) return this.#onClosed();
    if (this.#pacer.isWaiting || (this.#probing && this.#held.size > 0)) return;

    while (
      this.#buffer.length > 0 &&
      this.#inFlight < this.#width &&
      this.#held.size < MOST_UNRECORDED + this.#width - 1
    ) {
      if (!this.#pacer.takeTurn()) return;
      void this.#attempt(this.#buffer.shift() as QueuedDelivery);
    }

    if (this.#duringRead) return;
    if (this.#beyond === "stopped" && this.#held.size === 0) return this.context.onFinished(this);
    const wantsMore = this.#ordering === "strict" ? this.#buffer.isLow : this.#buffer.length < this.#width / 2;
    if (this.#beyond === "more" && wantsMore) void this.#read();
  }

  async #attempt(delivery: QueuedDelivery): Promise<void> {
    const { context, webhookId } = this;
    const { destination, send } = this.#to as { destination: Destination; send: Send };
    const epoch = this.#epoch;
    const yields = this.#failing || this.#inFlight > 0;
    this.#held.set(delivery.id, { id: delivery.id, queueKey: delivery.queueKey });
    this.#inFlight++;
    const isStillWanted = () => epoch === this.#epoch && context.mayStart();
    let outcome: Outcome | undefined;
    try {
      outcome = await makeAttempt(context, {
        webhookId,
        destination,
        send,
        delivery,
        ordering: this.#ordering,
        yields,
        isStillWanted,
      });
    } catch (error) {
      this.#hadOwnTrouble(error);
    }
    this.#inFlight--;
    this.used = true;
    if (!outcome) {
      this.#held.delete(delivery.id);
      // Forgetting twice would void the attempts planned since, and each of those the next ones, without end.
      return epoch === this.#epoch ? this.refresh() : this.#readAgainIf(undefined);
    }

    const settling = needsSettling(outcome);
    if (settling) this.#unsettled++;
    this.#failing = !isSuccess(outcome.statusCode);
    context.onAttempt(outcome, delivery);
    // In the parallel orderings it is the record that lets an object's next delivery go.
    context.recorder.add(
      { outcome, lane: this },
      settling || this.#ordering !== "strict" || this.#held.size % (MOST_UNRECORDED / 2) === 0,
    );
    this.#advance();
  }

  #hadOwnTrouble(error: unknown): void {
    this.context.onError(error);
    this.#pacer.backOff();
  }

  #request(): QueueRequest {
    const maxBytes = this.#buffer.freeBytes;
    const strict = this.#ordering === "strict";
    const held = strict ? [] : [...this.#held.values(), ...this.#buffer.deliveries];
    const fitting = Math.ceil(maxBytes / this.#buffer.typicalWeight);
    return {
      webhookId: this.webhookId,
      version: this.#to?.destination.version,
      after: this.#cursor,
      held: held.map((delivery) => delivery.id),
      heldQueues: held.flatMap((delivery) => delivery.queueKey ?? []),
      limit: Math.max(1, Math.min(fitting, strict ? MOST_PER_PAGE : 2 * this.#width)),
      maxBytes,
      maxInlineBytes: Math.max(SMALL_DATA_BYTES, Math.floor(maxBytes / 4)),
    };
  }

  async #read(): Promise<void> {
    const { store, budgets } = this.context;
    const orgId = this.#to?.destination.orgId ?? 0;
    const epoch = this.#epoch;
    const meanwhile: (() => void)[] = [];
    const request = this.#request();
    this.#duringRead = meanwhile;
    await budgets.reads.acquire(orgId, 1);
    try {
      const page = epoch === this.#epoch ? await store.run("readQueue", request) : undefined;
      if (epoch === this.#epoch) this.#takeIn(page, request);
    } catch (error) {
      this.#hadOwnTrouble(error);
    }
    budgets.reads.release(orgId, 1);
    this.#duringRead = undefined;
    for (const action of meanwhile) action();
    this.#advance();
  }

  #takeIn(page: QueuePage | undefined, request: QueueRequest): void {
    if (!page) {
      this.#forget();
      this.#beyond = "stopped";
      return;
    }
    const hadWork = request.after > 0 || request.held.length > 0;
    if (page.destination) {
      const { destination } = page;
      this.#to = { destination, send: this.context.createSend(destination) };
      this.#pacer.setRate(destination.settings.rate_limit);
      // Another server has changed the webhook, and word of that is still on its way.
      if (request.after > 0 || this.#buffer.length > 0) return this.#forget();
    }
    // Such a page says nothing of the ordering in which the backlog will go on.
    if (page.beyond === "stopped") {
      this.#beyond = "stopped";
      return;
    }
    if (
      hadWork &&
      (page.deliveries[0]?.redeliveryId !== undefined || (page.ordering === "strict") !== (this.#ordering === "strict"))
    ) {
      this.#mustEmpty = true;
      return this.#forget();
    }

    this.#ordering = page.ordering;
    this.#probing = page.probing && page.ordering !== "strict";
    this.#failing = page.failing;
    this.#beyond = page.beyond;
    this.#wakeAt(page.wakeAt);
    for (const delivery of page.deliveries) this.#buffer.push(delivery);
    if (page.ordering === "strict") {
      this.#cursor = Math.max(
        this.#cursor,
        page.deliveries.at(-1)?.position ?? 0,
        page.beyond === "end" ? page.tail : 0,
      );
    }
  }
}

function needsSettling(outcome: Outcome): boolean {
  return !isSuccess(outcome.statusCode) || outcome.redeliveryId !== undefined;
}

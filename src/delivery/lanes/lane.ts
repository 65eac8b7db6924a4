import type { QueuedDelivery } from "../../store/deliveries/read-queue.js";
import type { FinishedAttempt } from "../../store/deliveries/record.js";
import { makeAttempt } from "./attempt.js";
import { Pacer } from "./pacer.js";
import { QueueView, type ViewContext } from "./queue-view.js";
import type { Recorder } from "./recorder.js";

/** A crash repeats what is sent but not recorded, so a lane waits at this many. */
const MOST_UNRECORDED = 100;
/** One half is recorded while the other is sent. */
const RECORD_AT = MOST_UNRECORDED / 2;

export interface LaneContext extends ViewContext {
  recorder: Recorder;
  mayStart(): boolean;
  onAttempt(attempt: FinishedAttempt, deliveries: readonly QueuedDelivery[]): void;
  onError(error: unknown): void;
  /** The lane has nothing more to do until its webhook changes. */
  onFinished(lane: Lane): void;
}

/** Sends one webhook's deliveries. After anything but a success it forgets what it knew, and reads again. */
export class Lane {
  readonly #view: QueueView;
  readonly #pacer: Pacer;
  /** The deliveries that are in flight, or sent and not yet recorded. */
  readonly #held = new Map<number, Pick<QueuedDelivery, "id" | "queueKey">>();
  #inFlight = 0;
  /** Outcomes that must be recorded before anything more is sent. */
  #unsettled = 0;
  #onClosed: (() => void) | undefined;
  /** Cleared by the dispatcher, which drops lanes that stay unused. */
  used = true;

  constructor(
    readonly webhookId: number,
    private readonly context: LaneContext,
  ) {
    this.#pacer = new Pacer(context, () => this.#advance());
    this.#view = new QueueView(webhookId, context, {
      held: this.#held,
      pacer: this.#pacer,
      advance: () => this.#advance(),
      hadOwnTrouble: (error) => this.#hadOwnTrouble(error),
    });
  }

  get isIdle(): boolean {
    return this.#held.size === 0 && this.#view.isDrained && this.#pacer.isFresh;
  }

  /** A delivery straight from its publish. `previous` is the position before it. */
  offer(delivery: QueuedDelivery, previous: number): void {
    this.used = true;
    this.#view.offer(delivery, previous);
  }

  /** The store has new deliveries. */
  wake(): void {
    this.#view.readAgainIf("end");
  }

  /** The webhook, or its queue, has changed. */
  refresh(): void {
    this.#pacer.dropRateWait();
    this.#view.forget();
    this.#advance();
  }

  recorded(attempt: FinishedAttempt): void {
    for (const { id } of attempt.deliveries) this.#held.delete(id);
    if (needsSettling(attempt)) {
      this.#unsettled--;
      this.refresh();
    } else if (this.#view.ordering === "strict") this.#view.readAgainIf("blocked");
    else this.#view.readAgainIf(undefined);
  }

  /** Starts nothing more. Resolves once what is in flight has been recorded. */
  close(): Promise<void> {
    return new Promise((resolve) => {
      this.#onClosed = resolve;
      this.#pacer.close();
      this.refresh();
    });
  }

  get #width(): number {
    return this.#view.ordering === "strict" || this.#view.probing
      ? 1
      : (this.#view.to?.config.settings.max_in_flight ?? 1);
  }

  /** Does whatever can be done now. Every change of state ends here. */
  #advance(): void {
    if (this.#unsettled > 0) return;
    if ((this.#view.mustEmpty || this.#onClosed) && this.#held.size > 0) return this.context.recorder.hurry();
    this.#view.mustEmpty = false;
    if (this.#onClosed) return this.#onClosed();
    if (this.#pacer.isWaiting || (this.#view.probing && this.#held.size > 0)) return;

    while (
      this.#view.buffer.length > 0 &&
      this.#inFlight < this.#width &&
      this.#held.size < MOST_UNRECORDED + this.#width - 1
    ) {
      if (!this.#pacer.takeTurn()) return;
      void this.#attempt(this.#view.buffer.shift() as QueuedDelivery);
    }

    // At its limit, with all of it sent, only a record lets the lane go on.
    if (this.#held.size >= MOST_UNRECORDED && this.#inFlight === 0) this.context.recorder.hurry();
    if (this.#view.isStopped && this.#held.size === 0) return this.context.onFinished(this);
    this.#view.fill(this.#width);
  }

  async #attempt(delivery: QueuedDelivery): Promise<void> {
    const { context, webhookId } = this;
    const { config, destination } = this.#view.to as NonNullable<QueueView["to"]>;
    const epoch = this.#view.epoch;
    const yields = this.#view.failing || this.#inFlight > 0;
    this.#held.set(delivery.id, { id: delivery.id, queueKey: delivery.queueKey });
    this.#inFlight++;
    const isStillWanted = () => epoch === this.#view.epoch && context.mayStart();
    let attempt: FinishedAttempt | undefined;
    try {
      attempt = await makeAttempt(context, {
        webhookId,
        config,
        destination,
        deliveries: [delivery],
        ordering: this.#view.ordering,
        yields,
        isStillWanted,
      });
    } catch (error) {
      this.#hadOwnTrouble(error);
    }
    this.#inFlight--;
    this.used = true;
    if (!attempt) {
      this.#held.delete(delivery.id);
      // Forgetting twice would void the attempts planned since, and each of those the next ones, without end.
      return epoch === this.#view.epoch ? this.refresh() : this.#view.readAgainIf(undefined);
    }

    const settling = needsSettling(attempt);
    if (settling) this.#unsettled++;
    this.#view.failing = attempt.result.kind !== "delivered";
    context.onAttempt(attempt, [delivery]);
    // In the parallel orderings it is the record that lets an object's next delivery go.
    context.recorder.add(
      { attempt, lane: this },
      settling || this.#view.ordering !== "strict" || this.#held.size === RECORD_AT,
    );
    this.#advance();
  }

  #hadOwnTrouble(error: unknown): void {
    this.context.onError(error);
    this.#pacer.backOff();
  }
}

function needsSettling(attempt: FinishedAttempt): boolean {
  return attempt.result.kind !== "delivered" || attempt.redeliveryId !== undefined;
}

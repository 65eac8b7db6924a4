import { Refusal } from "./answers.js";
import { toEntry } from "./event.js";
import { catchUp, type Reconciled } from "./feed/catch-up.js";
import { ReconcileSchedule } from "./feed/reconcile-schedule.js";
import type { Handling } from "./handling/attempt-stored.js";
import type { Tally } from "./handling/claim-handler.js";
import { Dispatcher } from "./handling/dispatcher.js";
import { Capacity } from "./inbox/capacity.js";
import type { Inbox } from "./inbox/inbox.js";
import type { NewEntry } from "./inbox/types.js";
import { describeError } from "./logger.js";
import type { Delivery } from "./read-delivery.js";
import { invalidOption } from "./verify/errors.js";

const PRUNE_EVERY_MS = 3_600_000;

/** Keeps an open inbox at work: takes deliveries in, and runs the handlers, the feed and the pruning. */
export class InboxRunner<Db> {
  private readonly dispatcher: Dispatcher<Db>;
  private readonly capacity: Capacity;
  private readonly schedule: ReconcileSchedule | undefined;
  private readonly pruneTimer: NodeJS.Timeout | undefined;
  private reconciling: Promise<unknown> = Promise.resolve();
  private pruning: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly inbox: Inbox<Db>,
    private readonly handling: Handling<Db>,
    private readonly closing: AbortSignal,
  ) {
    const { mode, maxPending, logger } = handling.settings;
    this.dispatcher = new Dispatcher(inbox, handling, closing);
    this.capacity = new Capacity(maxPending, () => inbox.countPending());
    // A serverless host freezes the process between requests, so there nothing may wait for a timer.
    if (mode === "inline") return;

    this.dispatcher.wake();
    this.prune();
    this.pruneTimer = setInterval(() => this.prune(), PRUNE_EVERY_MS);
    const onFailure = (error: unknown) =>
      logger.warn(`Reconciling failed, and will be tried again. ${describeError(error)}`);
    this.schedule = handling.feed && new ReconcileSchedule(() => this.reconcile(), onFailure, closing);
  }

  /** Returns once the request may be answered with 204. Its events are stored all or none. */
  async accept(deliveries: Delivery[]): Promise<void> {
    const entries = deliveries.map(({ facts, body }) => toEntry(facts, body));
    try {
      if (!(await this.capacity.isFull())) await this.store(entries);
      else for (const entry of entries) if (!(await this.inbox.stateOf(entry))) throw new Refusal("inbox_full");
      for (const { facts } of deliveries) {
        const { sequence, test } = facts.event;
        if (sequence !== null && !test) this.schedule?.sawSequence(sequence);
      }
      if (this.handling.settings.mode === "background") return;

      for (const entry of entries) {
        const result = await this.dispatcher.handleNow(entry);
        if (result !== "handled") throw new Refusal(result === "busy" ? "busy" : "handler_failed");
      }
    } catch (error) {
      throw error instanceof Refusal ? error : new Refusal("inbox_unavailable", error);
    }
  }

  async drain(): Promise<Tally> {
    const tally = await this.dispatcher.drain();
    await this.prune();
    return tally;
  }

  /** Waits for a run in progress, which may have passed the end of the feed before the caller's event came. */
  async reconcile(): Promise<Reconciled> {
    const { inbox, closing, handling } = this;
    const { feed } = handling;
    if (!feed) throw invalidOption("reconcile() needs a feed. Give createReceiver its URL and key.");
    const store = (entries: NewEntry[]) => this.store(entries);
    const run = this.reconciling.then(() => catchUp({ ...handling, feed, inbox, store, closing }));
    this.reconciling = run.catch(() => {});
    return run;
  }

  wake(): void {
    this.dispatcher.wake();
  }

  /** After `closing` is aborted, waits for the work in progress. */
  async stopped(): Promise<void> {
    clearInterval(this.pruneTimer);
    await Promise.all([this.dispatcher.stopped(), this.reconciling, this.pruning]);
  }

  private async store(entries: NewEntry[]): Promise<number> {
    const added = await this.inbox.driver.add(entries);
    this.capacity.added(added);
    if (added > 0) this.dispatcher.wake();
    return added;
  }

  private prune(): Promise<unknown> {
    this.pruning = this.pruning
      .then(() => this.inbox.prune(Date.now(), this.closing))
      .catch((error) => this.handling.settings.logger.warn(`Old bodies were not dropped: ${describeError(error)}`));
    return this.pruning;
  }
}

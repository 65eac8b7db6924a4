import { setTimeout as sleep } from "node:timers/promises";
import type { WireEvent } from "../../protocol/wire.js";
import type { Member, Membership } from "../../store/backend.js";
import { slotOf } from "../../store/core/slots.js";
import type { Changes, Placement } from "../../store/core/transaction.js";
import { Budgets, SMALL_DATA_BYTES } from "./budgets.js";
import { Lane, type LaneContext } from "./lane.js";
import { Recorder } from "./recorder.js";

/** A lane lingers for one or two of these, so that a steady trickle of events need not read the store. */
const SWEEP_EVERY_MS = 15_000;
const ADOPT_RETRY_MS = 500;
const SETTLE_ALL_MS = 100;

export interface DispatcherOptions
  extends Pick<LaneContext, "store" | "clock" | "openDestination" | "onAttempt" | "onError"> {
  sockets: number;
  attemptTimeoutMs: number;
  /** These orgs have SQL publishes waiting. */
  onOutbox(orgIds: number[]): void;
}

/** Keeps a lane for each of this server's webhooks that has work. */
export class Dispatcher implements Member {
  readonly attemptTimeoutMs: number;
  readonly #lanes = new Map<number, Lane>();
  readonly #budgets: Budgets;
  readonly #closing = new Set<Promise<void>>();
  #membership: Membership | undefined;
  #joined: Promise<unknown> | undefined;
  #context: LaneContext | undefined;
  #sweeper: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(private readonly options: DispatcherOptions) {
    this.attemptTimeoutMs = options.attemptTimeoutMs;
    this.#budgets = new Budgets(options.sockets);
  }

  async start(): Promise<void> {
    this.#joined = this.options.store.join(this).then((membership) => {
      this.#membership = membership;
    });
    await this.#joined;
    this.#sweeper = setInterval(() => this.#dropIdleLanes(), SWEEP_EVERY_MS);
  }

  /** Lets attempts in flight finish and records them, waiting at most `patienceMs`, then hands the webhooks over. */
  async stop(patienceMs: number): Promise<void> {
    this.#membership?.releaseAll();
    this.#stopped = true;
    clearInterval(this.#sweeper);
    await Promise.race([this.#close(() => true), sleep(patienceMs, undefined, { ref: false })]);
    this.#context?.recorder.discard();
    await this.#membership?.leave();
  }

  /** Records what has been attempted so far, for one org or for all, so that a read or a change that follows sees it. */
  async settle(orgId?: number): Promise<void> {
    const flushed = this.#context?.recorder.flush(orgId);
    // A call about all orgs must not hang on one that is locked.
    await (orgId === undefined ? Promise.race([flushed, sleep(SETTLE_ALL_MS, undefined, { ref: false })]) : flushed);
  }

  /**
   * Hands a committed event to its lanes, which spares them a read of the store. Data that `isExcerpt` of a larger text
   * would keep all of that in memory, so it is copied or, if large, left to be read when it is sent.
   */
  offer(given: WireEvent, placements: readonly Placement[], isExcerpt = false): void {
    const size = given.data.length;
    const event = isExcerpt ? { ...given, data: size > SMALL_DATA_BYTES ? "" : structuredClone(given.data) } : given;
    for (const { webhookId, deliveryId: id, sequence, previous } of placements) {
      this.#laneOf(webhookId)?.offer(
        { id, position: id, sequence, attempts: 0, queueKey: null, size, event },
        previous,
      );
    }
  }

  apply({ changed, woken }: Pick<Changes, "changed" | "woken">): void {
    for (const webhookId of changed) this.#laneOf(webhookId)?.refresh();
    for (const webhookId of woken) this.#laneOf(webhookId)?.wake();
  }

  async adopt(slots: number[]): Promise<void> {
    await this.#joined?.catch(() => {});
    while (!this.#stopped) {
      try {
        return this.apply({ changed: [], woken: await this.options.store.run("findWebhooksWithWork", slots) });
      } catch (error) {
        this.report(error);
        await sleep(ADOPT_RETRY_MS);
      }
    }
  }

  release(slot: number): Promise<void> {
    return this.#close((lane) => slotOf(lane.webhookId) === slot);
  }

  abandon(): void {
    this.#context?.recorder.discard();
    this.#context = undefined;
    for (const lane of this.#lanes.values()) void this.#remove(lane);
    this.#closing.clear();
  }

  drain(orgIds: number[]): void {
    this.options.onOutbox(orgIds);
  }

  report(error: unknown): void {
    this.options.onError(error);
  }

  #laneOf(webhookId: number): Lane | undefined {
    let lane = this.#lanes.get(webhookId);
    if (!lane && !this.#stopped && this.#membership?.owns(slotOf(webhookId))) {
      this.#context ??= this.#contextFor(this.#membership);
      lane = new Lane(webhookId, this.#context);
      this.#lanes.set(webhookId, lane);
      this.#budgets.lanes++;
    }
    return lane;
  }

  /** One for each lease, so that nothing begun under a lost lease is recorded under the next. */
  #contextFor(membership: Membership): LaneContext {
    const { store, onError } = this.options;
    return {
      ...this.options,
      budgets: this.#budgets,
      recorder: new Recorder(store, membership.lease, onError),
      mayStart: () => membership.mayStart(),
      onFinished: (lane) => void this.#remove(lane),
    };
  }

  #remove(lane: Lane): Promise<void> {
    this.#lanes.delete(lane.webhookId);
    this.#budgets.lanes--;
    return lane.close();
  }

  /** When the server stops, it also waits for lanes that a release has closed before. */
  async #close(which: (lane: Lane) => boolean): Promise<void> {
    const closed = Promise.all([...this.#lanes.values()].filter(which).map((lane) => this.#remove(lane))).then(() => {
      this.#closing.delete(closed);
    });
    this.#closing.add(closed);
    await (this.#stopped ? Promise.all(this.#closing) : closed);
  }

  #dropIdleLanes(): void {
    for (const lane of this.#lanes.values()) {
      if (!lane.used && lane.isIdle) void this.#remove(lane);
      lane.used = false;
    }
  }
}

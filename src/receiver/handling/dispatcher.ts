import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Inbox } from "../inbox/inbox.js";
import type { Claim, NewEntry } from "../inbox/types.js";
import { describeError } from "../logger.js";
import type { Handling } from "./attempt-stored.js";
import { ClaimHandler, mustRunAlone, type Tally } from "./claim-handler.js";

/** Finds what other processes have stored or left behind. */
const POLL_MS = 1000;
const LONGEST_BACK_OFF_MS = 30_000;
/**
 * How long handlers may run back to back before requests get their turn: as long as those last took, within these
 * bounds. With a fixed slice, large batches would come in faster than they are handled, until the inbox is full.
 */
const SHORTEST_SLICE_MS = 2;
const LONGEST_SLICE_MS = 50;
const INLINE_WAIT_MS = 3000;
const INLINE_POLL_MS = 20;

interface Drain {
  resolve(): void;
  reject(error: unknown): void;
}

/** Feeds due events from the inbox to the handlers: always in the background mode, and otherwise while drained. */
export class Dispatcher<Db> {
  private readonly running = new Set<Promise<unknown>>();
  private readonly tally: Tally = { handled: 0, failed: 0 };
  private readonly claimHandler: ClaimHandler<Db>;
  /** The latest attempt that needs the process to itself. Those launched after it wait for it. */
  private alone: Promise<unknown> = Promise.resolve();
  private drains: Drain[] = [];
  private loop: Promise<void> | undefined;
  private woken = false;
  private endWait = () => {};
  private inboxFailure: { error: unknown } | undefined;
  private backOffMs = 0;

  constructor(
    private readonly inbox: Inbox<Db>,
    private readonly handling: Handling<Db>,
    private readonly closing: AbortSignal,
  ) {
    this.claimHandler = new ClaimHandler(inbox, handling);
  }

  wake(): void {
    this.woken = true;
    this.endWait();
    if (this.wanted()) this.loop ??= this.run();
  }

  /** Ends when nothing is due or running. Retries that are not yet due stay. */
  async drain(): Promise<Tally> {
    this.closing.throwIfAborted();
    const before = { ...this.tally };
    await new Promise<void>((resolve, reject) => {
      this.drains.push({ resolve, reject });
      this.wake();
    });
    return { handled: this.tally.handled - before.handled, failed: this.tally.failed - before.failed };
  }

  /** Handles a stored event now, after the due ones before it in its queue. */
  async handleNow(entry: NewEntry): Promise<"handled" | "failed" | "busy"> {
    const giveUpAt = performance.now() + INLINE_WAIT_MS;
    while ((await this.inbox.stateOf(entry)) === "pending") {
      const [claim] = await this.inbox.driver.claim(1, Date.now(), entry);
      if (claim) {
        // A run would go on to events that this request need not wait for.
        if ((await this.launch(claim, false)).failed > 0) return "failed";
      } else if (performance.now() > giveUpAt) return "busy";
      else await sleep(INLINE_POLL_MS);
    }
    return "handled";
  }

  /** After `closing` is aborted, waits for the handlers that are running. */
  async stopped(): Promise<void> {
    this.wake();
    await this.loop;
    await Promise.all(this.running);
  }

  private wanted(): boolean {
    return !this.closing.aborted && (this.handling.settings.mode === "background" || this.drains.length > 0);
  }

  private async run(): Promise<void> {
    let sliceEnds = 0;
    while (this.wanted()) {
      if (performance.now() > sliceEnds) {
        const yieldedAt = performance.now();
        await nextTurn();
        const now = performance.now();
        sliceEnds = now + Math.min(LONGEST_SLICE_MS, Math.max(SHORTEST_SLICE_MS, now - yieldedAt));
      }
      try {
        await this.step();
      } catch (error) {
        await this.backOff(error);
      }
    }
    this.loop = undefined;
    for (const { reject } of this.drains.splice(0)) reject(this.closing.reason);
  }

  private async step(): Promise<void> {
    const { inboxFailure } = this;
    this.inboxFailure = undefined;
    if (inboxFailure) throw inboxFailure.error;

    this.woken = false;
    const now = Date.now();
    const free = this.handling.settings.concurrency - this.running.size;
    if (free > 0) for (const claim of await this.inbox.driver.claim(free, now)) void this.launch(claim, true);
    if (this.running.size > 0) return this.wait(POLL_MS);

    const dueAt = await this.inbox.nextDueAt(now);
    if (this.woken) return;
    for (const { resolve } of this.drains.splice(0)) resolve();
    if (this.wanted()) await this.wait(Math.min(POLL_MS, (dueAt ?? Number.POSITIVE_INFINITY) - now));
  }

  private launch(claim: Claim<Db>, allowRun: boolean): Promise<Tally> {
    const finish = (tally: Tally) => {
      claim.release();
      this.tally.handled += tally.handled;
      this.tally.failed += tally.failed;
      this.running.delete(attempt);
      this.wake();
      return tally;
    };
    const alone = mustRunAlone(claim.row);
    const attempt: Promise<Tally> = (alone ? Promise.all(this.running) : this.alone)
      .then(() => this.claimHandler.handle(claim, allowRun))
      .then(
        (tally) => {
          this.backOffMs = 0;
          return finish(tally);
        },
        (error: unknown) => {
          if (this.loop) this.inboxFailure = { error };
          else this.report(error);
          return finish({ handled: 0, failed: 1 });
        },
      );
    if (alone) this.alone = attempt;
    this.running.add(attempt);
    return attempt;
  }

  private async wait(ms: number): Promise<void> {
    if (this.woken) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.endWait = resolve;
      timer = setTimeout(resolve, Math.max(0, ms));
    });
    clearTimeout(timer);
  }

  /** An outcome that cannot be recorded means its handlers run again, so do not hurry. */
  private async backOff(error: unknown): Promise<void> {
    this.report(error);
    for (const { reject } of this.drains.splice(0)) reject(error);
    this.backOffMs = Math.min(LONGEST_BACK_OFF_MS, this.backOffMs * 2 || POLL_MS / 2);
    if (this.wanted()) await sleep(this.backOffMs, undefined, { signal: this.closing }).catch(() => {});
  }

  private report(error: unknown): void {
    this.handling.settings.logger.error(`The inbox failed, and its events wait: ${describeError(error)}`);
  }
}

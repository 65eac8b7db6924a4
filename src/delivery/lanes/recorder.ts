import { setTimeout as sleep } from "node:timers/promises";
import { STEP_WEIGHT } from "../../store/core/operation.js";
import { takeFitting } from "../../store/core/paging.js";
import type { FinishedAttempt } from "../../store/deliveries/record.js";
import { weighAttempt } from "../../store/deliveries/recording-weight.js";
import type { Store } from "../../store/store.js";

/** The longer successes gather, the more of them share a record and a commit. */
const GATHER_MS = 200;
const RETRY_MS = 500;

export interface Recordable {
  attempt: FinishedAttempt;
  lane: { recorded(attempt: FinishedAttempt): void };
}

/** One webhook's attempts that are not yet recorded, oldest first. */
interface Unrecorded {
  orgId: number;
  items: Recordable[];
  /** Whether a write has been asked for that has not begun. */
  isDue: boolean;
  /** Settles once the write that was asked for last is over. */
  written?: Promise<void>;
  hasFailed: boolean;
}

/**
 * Writes each webhook's attempts in the order in which they came, and keeps trying while that fails. Webhooks are
 * written apart, so one that cannot be holds up no other. The store's scheduler lets them share commits.
 */
export class Recorder {
  readonly #byWebhook = new Map<number, Unrecorded>();
  #timer: NodeJS.Timeout | undefined;
  #discarded = false;

  constructor(
    private readonly store: Store,
    private readonly lease: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  add(item: Recordable, urgent: boolean): void {
    if (this.#discarded) return;
    const { webhookId, orgId } = item.attempt;
    if (!this.#byWebhook.get(webhookId)?.items.push(item))
      this.#byWebhook.set(webhookId, { orgId, items: [item], isDue: false, hasFailed: false });
    if (urgent) return this.hurry(webhookId);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const webhookId of this.#byWebhook.keys()) this.hurry(webhookId);
    }, GATHER_MS);
  }

  /** Writes a webhook's attempts now, or right after the write of them that is under way. */
  hurry(webhookId: number): void {
    const own = this.#byWebhook.get(webhookId);
    if (!own || own.isDue) return;
    own.isDue = true;
    own.written = (own.written ?? new Promise(setImmediate)).then(() => this.#write(webhookId, own));
  }

  /** Resolves once the attempts so far, of one org or of all, are written or writing them has failed. */
  async flush(orgId?: number): Promise<void> {
    const writes: unknown[] = [];
    for (const [webhookId, own] of this.#byWebhook) {
      if (own.hasFailed || own.orgId !== (orgId ?? own.orgId)) continue;
      this.hurry(webhookId);
      writes.push(own.written);
    }
    await Promise.all(writes);
  }

  /** For when the lease is lost: another server makes those attempts again. */
  discard(): void {
    clearTimeout(this.#timer);
    this.#discarded = true;
    this.#byWebhook.clear();
  }

  async #write(webhookId: number, own: Unrecorded): Promise<void> {
    if (own.hasFailed) await sleep(RETRY_MS);
    own.isDue = false;
    for (let left = own.items.length; left > 0 && !this.#discarded; ) {
      const items = takeFitting(own.items.slice(0, left), STEP_WEIGHT, (item) => weighAttempt(item.attempt));
      const attempts = items.map((item) => item.attempt);
      try {
        await this.store.run("recordIfLeased", { orgId: own.orgId, lease: this.lease, attempts, again: own.hasFailed });
      } catch (error) {
        own.hasFailed = true;
        this.onError(error);
        return this.hurry(webhookId);
      }
      own.hasFailed = false;
      own.items.splice(0, items.length);
      left -= items.length;
      for (const { lane, attempt } of items) lane.recorded(attempt);
    }
    if (own.items.length === 0 && this.#byWebhook.get(webhookId) === own) this.#byWebhook.delete(webhookId);
  }
}

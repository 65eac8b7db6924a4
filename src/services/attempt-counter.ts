import { ROWS_PER_STEP } from "../store/core/operation.js";
import type { FinishedAttempt } from "../store/deliveries/record.js";
import type { AttemptCounts } from "../store/deliveries/stats.js";
import type { Store } from "../store/store.js";

/** Sums attempts in memory for the console's charts. A crash or a database outage leaves a gap in those alone. */
export class AttemptCounter {
  #byWebhook = new Map<number, AttemptCounts>();

  constructor(private readonly store: Store) {}

  add({ webhookId, orgId, result: { kind, durationMs } }: FinishedAttempt): void {
    let counts = this.#byWebhook.get(webhookId);
    if (!counts) {
      counts = { webhookId, orgId, succeeded: 0, failed: 0, total_ms: 0, max_ms: 0 };
      this.#byWebhook.set(webhookId, counts);
    }
    counts[kind === "delivered" ? "succeeded" : "failed"]++;
    counts.total_ms += Math.round(durationMs);
    counts.max_ms = Math.max(counts.max_ms, Math.round(durationMs));
  }

  async save(): Promise<void> {
    const allCounts = [...this.#byWebhook.values()];
    this.#byWebhook = new Map();
    while (allCounts.length > 0) await this.store.run("addAttemptCounts", allCounts.splice(0, ROWS_PER_STEP));
  }
}

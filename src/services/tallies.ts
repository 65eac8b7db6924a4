import { isSuccess } from "../rules/retry-policy.js";
import type { Outcome } from "../store/deliveries/record.js";
import type { Store } from "../store/store.js";
import type { Tally } from "../store/upkeep/stats.js";

/** Sums attempts in memory for the console's charts. A crash or a database outage leaves a gap in those alone. */
export class Tallies {
  #byWebhook = new Map<number, Tally>();

  constructor(private readonly store: Store) {}

  add({ webhookId, orgId, statusCode, durationMs }: Outcome): void {
    let tally = this.#byWebhook.get(webhookId);
    if (!tally) {
      tally = { webhookId, orgId, succeeded: 0, failed: 0, total_ms: 0, max_ms: 0 };
      this.#byWebhook.set(webhookId, tally);
    }
    tally[isSuccess(statusCode) ? "succeeded" : "failed"]++;
    tally.total_ms += Math.round(durationMs);
    tally.max_ms = Math.max(tally.max_ms, Math.round(durationMs));
  }

  async save(): Promise<void> {
    const tallies = [...this.#byWebhook.values()];
    this.#byWebhook = new Map();
    if (tallies.length > 0) await this.store.run("addTallies", tallies);
  }
}

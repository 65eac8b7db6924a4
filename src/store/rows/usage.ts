import { type Bulk, bulkInsert } from "../core/bulk.js";
import type { LockedOrg } from "../core/org-lock.js";

// Every publish writes its org's row anyway, so that row holds the counts of the org's latest day, and counting costs
// no further write. They move to the table `usage` when another day begins.

export const DAY_MICROS = 86_400_000_000;

const insertUsage = bulkInsert("usage", ["day", "org_id", "events", "deliveries"]);

/** Counts what a transaction stores. Write `endedDays` together with the orgs' counters. */
export class UsageCounter {
  readonly #ended: Parameters<typeof insertUsage>[0][number][] = [];

  /** `time` is in microseconds. If the clock has stepped back over midnight, the later day goes on. */
  add(org: LockedOrg, time: number, events: number, deliveries: number): void {
    const day = Math.floor(time / DAY_MICROS);
    if (day > org.usage_day) {
      if (org.usage_day > 0)
        this.#ended.push({
          day: org.usage_day,
          org_id: org.id,
          events: org.day_events,
          deliveries: org.day_deliveries,
        });
      Object.assign(org, { usage_day: day, day_events: 0, day_deliveries: 0 });
    }
    org.day_events += events;
    org.day_deliveries += deliveries;
  }

  get endedDays(): Bulk {
    return insertUsage(this.#ended);
  }
}

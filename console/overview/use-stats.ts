import type { Stats, StatsRange } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { LIVE, useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";

export const RANGES = ["1h", "24h", "7d", "30d"] as const;

function useRange(range: StatsRange, webhookId: string | undefined) {
  const filters = { range, webhook_id: webhookId, all_orgs: useScope().allOrgs };
  return useRead(["stats", filters], (api) => api.stats.get(filters), { every: 2 * LIVE });
}

function hasJustBegun({ buckets }: Stats): boolean {
  return buckets.findIndex((bucket) => bucket.succeeded + bucket.failed > 0) === buckets.length - 1;
}

/** Unless a range is chosen it shows a day, or an hour where the day would be a single bar. */
export function useStats(webhookId?: string) {
  const [chosen, setRange] = useAddressState("range", RANGES);
  const { data } = useRange(chosen ?? "24h", webhookId);
  const range = chosen ?? (data && hasJustBegun(data) ? "1h" : "24h");
  return { range, setRange, query: useRange(range, webhookId) };
}

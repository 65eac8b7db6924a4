import type { CatalogEntry } from "../../src/client/index.js";
import { LIMITS } from "../../src/protocol/limits.js";
import { useScope } from "../session/scope.js";
import { LIVE, SLOW, useRead } from "./queries.js";

export function useCatalog({ fresh = false } = {}) {
  return useRead(
    ["catalog"],
    async (api) => {
      const entries: CatalogEntry[] = [];
      for await (const entry of api.eventTypes.list({ limit: LIMITS.pageItems })) entries.push(entry);
      return entries;
    },
    { fresh },
  );
}

export function useWebhook(id: string, every: number | false = LIVE) {
  return useRead(["webhook", id], (api) => api.webhooks.get(id), { every });
}

export function useEvent(id: string) {
  return useRead(["event", id], (api) => api.events.get(id));
}

/** The caller, with the org in view. */
export function useCallerInOrg({ fresh = false } = {}) {
  const { org } = useScope();
  return useRead(["caller", org], (api) => api.forOrg(org ?? "").me(), { enabled: org !== undefined, fresh });
}

export function useHasRejectedEvents(): boolean {
  const options = { every: 4 * SLOW, enabled: useScope().can("publish") };
  const { data } = useRead(["any-rejected"], (api) => api.rejectedEvents.list({ limit: 1 }), options);
  return Boolean(data?.data.length);
}

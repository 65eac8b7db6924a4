import type { Client, EventOf, FeedQuery } from "../client/index.js";
import { LIMITS } from "../protocol/limits.js";
import { note } from "./terminal.js";

const POLL_MS = 500;

/** Resolves once the starting point is fixed, so that a wrong address fails at once and no later event is missed. */
export async function followFeed(
  client: Client,
  query: FeedQuery,
  signal: AbortSignal,
): Promise<AsyncIterable<EventOf>> {
  const now = await client.events.now(query);
  return client.events.follow(
    { ...query, created_since: query.created_since ?? now, limit: LIMITS.pageItems },
    { signal, intervalMs: POLL_MS, onRetry: (error) => note(`warning: ${error.message} Trying again.`) },
  );
}

import type { Mark } from "../inbox/types.js";

/** An unknown time is not older, and neither is a tie that `sequence` cannot break. */
export function isOlder(event: Mark, applied: Mark | undefined): boolean {
  if (!applied) return false;
  if (event.created !== applied.created) return event.created !== "" && event.created < applied.created;
  return event.sequence !== null && applied.sequence !== null && event.sequence < applied.sequence;
}

/** The mark once `event`, which is not older, is applied. It never forgets what it knew. */
export function advance(event: Mark, applied: Mark | undefined): Mark {
  if (!applied || event.created > applied.created) return event;
  return event.created === applied.created && event.sequence !== null ? event : applied;
}

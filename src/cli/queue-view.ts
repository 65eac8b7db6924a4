import type { QueueState } from "../client/index.js";
import { formatSpan } from "../protocol/time.js";
import { describeAnswer } from "./delivery-view.js";

function describeCause({ cause, ordering }: QueueState): string | null {
  const descriptions = {
    disabled: "the webhook is disabled; `webhooks resume` enables it, and `webhooks backfill` sends what it missed",
    paused: "the webhook is paused; `webhooks resume` sends its backlog",
    skipping: "its earlier backlog is being skipped",
    retry: "a failed delivery waits for its next attempt; `deliveries retry` or `deliveries skip` ends the wait",
    earlier_ordering: `what was queued under the earlier ordering, ${ordering}, must drain first`,
    rate_limit: "its rate limit",
    in_flight: "an attempt is in flight",
  };
  return cause && descriptions[cause];
}

function advise({ attention, ordering }: QueueState): string | null {
  if (attention === "exhausted") return "`deliveries replay` sends the exhausted deliveries again";
  if (attention !== "behind") return null;
  const remedies = ordering === "strict" ? "--ordering per_object" : "a higher --max-in-flight";
  return `it is healthy, but falls behind; try \`webhooks update\` with --batch 100 (once the receiver takes batches) or ${remedies}`;
}

/** What holds a queue, for people. */
export function summarizeQueue(queue: QueueState) {
  const { attention, backlog, backlog_seconds: seconds, exhausted, head, last_failure } = queue;
  return {
    attention,
    backlog,
    backlog_needs: backlog > 0 && seconds !== null ? `about ${formatSpan(seconds, 2)}` : null,
    exhausted: exhausted || null,
    waits_for: describeCause(queue),
    head: head && `delivery ${head.id}, ${head.type}, ${head.in_flight ? "being sent" : head.status}`,
    next_attempt_at: queue.cause === "retry" ? (head?.next_attempt_at ?? null) : null,
    last_failure: last_failure && `${describeAnswer(last_failure)} at ${last_failure.at}`,
    response_body: last_failure?.response_body || null,
    advice: advise(queue),
  };
}

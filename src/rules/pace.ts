/** How fast a webhook has lately taken deliveries while it had any to take. */
export interface Pace {
  /** The end of the latest success, if more was waiting then. */
  busy_since: number | null;
  /** It took `busy_count` deliveries in `busy_ms`. */
  busy_ms: number;
  busy_count: number;
}

/** Both sums are halved when they pass these, so that the pace follows a receiver that gets faster or slower. */
const REMEMBERED_MS = 30_000;
const FEWEST_REMEMBERED = 20;

interface Success {
  count: number;
  startedAt: number;
  endedAt: number;
  /** Before this its first delivery could not have been sent: the event did not exist, or the webhook was paused. */
  sendableAt: number;
  isMoreWaiting: boolean;
}

/** The time between two successes counts whole, so a rate limit and Inturn's own delays are part of the pace. */
export function paceAfter(pace: Pace, { count, startedAt, endedAt, sendableAt, isMoreWaiting }: Success): Pace {
  const share = pace.busy_ms > REMEMBERED_MS && pace.busy_count >= FEWEST_REMEMBERED ? 0.5 : 1;
  const took = Math.max(0, endedAt - Math.max(pace.busy_since ?? startedAt, sendableAt));
  return {
    busy_since: isMoreWaiting ? endedAt : null,
    busy_ms: Math.round(pace.busy_ms * share + took),
    busy_count: Math.round(pace.busy_count * share) + count,
  };
}

/** How long a backlog needs at this pace. Unknown until the webhook has taken a delivery. */
export function secondsToDrain({ busy_ms, busy_count }: Pace, backlog: number): number | null {
  return busy_count === 0 ? null : Math.ceil((backlog * busy_ms) / busy_count / 1000);
}

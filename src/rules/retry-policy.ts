import type { Ordering } from "../protocol/api/webhook-settings.js";
import type { StatusReason, WebhookStatus } from "../protocol/api/webhooks.js";
import type { NoticeType } from "../protocol/notices.js";
import type { AttemptResult } from "./attempt-result.js";

const FAILURES_BEFORE_NOTICE = 3;
const FAILURES_BEFORE_PAUSE = 10;
const JITTER = 0.2;
const SHORTEST_PROBE_PAUSE_MS = 1000;
const LONGEST_PROBE_PAUSE_MS = 60_000;

export interface Health {
  status: WebhookStatus;
  status_reason: StatusReason | null;
  status_since: number;
  failures: number;
  failing_since: number | null;
  /** Set while a parallel webhook is probed one attempt at a time: when the next probe may start. */
  probe_at: number | null;
}

export interface JudgedAttempt {
  result: Pick<AttemptResult, "kind" | "retryAfterMs">;
  endedAt: number;
  /** From 0 to 1. It spreads out retries, and is an argument so that the policy stays a pure function. */
  random: number;
}

export interface Situation {
  health: Health;
  ordering: Ordering;
  schedule: readonly number[];
  /** How many deliveries the attempt carried. A failure is charged to the first alone. */
  batchSize: number;
  /** Attempts that this delivery has used of its schedule. */
  tries: number;
  /** False for a redelivery, or an attempt that a skip overtook: their failures change nothing. */
  counts: boolean;
}

export type DeliveryStep =
  { status: "succeeded" | "exhausted" | "unchanged" } | { status: "retrying"; tries: number; nextAttemptAt: number };

export interface NextStep {
  health: Health;
  delivery: DeliveryStep;
  notices: NoticeType[];
}

export const HEALTHY = { failures: 0, failing_since: null, probe_at: null } as const;

/** Decides what an attempt's result means for its delivery and its webhook. */
export function nextStep(situation: Situation, attempt: JudgedAttempt): NextStep {
  const { health } = situation;
  const { kind } = attempt.result;
  if (kind === "delivered") {
    const notices: NoticeType[] = health.failures >= FAILURES_BEFORE_NOTICE ? ["webhook.recovered"] : [];
    return { health: { ...health, ...HEALTHY }, delivery: { status: "succeeded" }, notices };
  }
  if (kind === "gone" && health.status !== "disabled") {
    return {
      health: { ...health, status: "disabled", status_reason: "gone", status_since: attempt.endedAt },
      delivery: { status: "unchanged" },
      notices: ["webhook.disabled"],
    };
  }
  // The lane tries again at once with a smaller batch.
  const wasOnlyTooMany = kind === "too_large" && situation.batchSize > 1;
  if (kind === "gone" || wasOnlyTooMany || !situation.counts)
    return { health, delivery: { status: "unchanged" }, notices: [] };
  return afterFailure(situation, attempt);
}

function afterFailure(
  { health: before, ordering, schedule, tries, batchSize }: Situation,
  attempt: JudgedAttempt,
): NextStep {
  const now = attempt.endedAt;
  const failingSince = before.failing_since ?? now;
  const health: Health = { ...before, failures: before.failures + 1, failing_since: failingSince };
  const notices: NoticeType[] = health.failures === FAILURES_BEFORE_NOTICE ? ["webhook.failing"] : [];
  const asked = attempt.result.retryAfterMs ?? 0;
  const parallel = ordering !== "strict";

  // During an outage the fault is the receiver's, so a probe uses up none of its delivery's attempts.
  const isProbe = parallel && before.failures >= FAILURES_BEFORE_PAUSE;
  const scheduled = schedule[isProbe ? Math.min(tries, schedule.length - 1) : tries];
  // Any event of a batch may be the one at fault, so none is given up before it has failed alone.
  const pause = scheduled ?? (batchSize > 1 ? 0 : undefined);
  let delivery: DeliveryStep = { status: "exhausted" };
  if (pause === undefined) notices.push("webhook.delivery_exhausted");
  else {
    const jittered = Math.round(pause * (1 + JITTER * (2 * attempt.random - 1)));
    delivery = {
      status: "retrying",
      tries: isProbe ? tries : tries + 1,
      nextAttemptAt: now + Math.max(jittered, asked),
    };
  }

  if (health.failures >= FAILURES_BEFORE_PAUSE) {
    const outageMs = now - failingSince;
    if (parallel && outageMs < schedule.reduce((sum, each) => sum + each, 0)) {
      health.probe_at = now + Math.max(probePause(outageMs, schedule), asked);
    } else if (health.status === "active") {
      Object.assign(health, { status: "paused", status_reason: "too_many_failures", status_since: now });
      notices.push("webhook.paused");
    }
  }
  return { health, delivery, notices };
}

/** Grows with the outage, so that a blip ends quickly and a long outage is not hammered. */
function probePause(outageMs: number, schedule: readonly number[]): number {
  const wanted = Math.max(SHORTEST_PROBE_PAUSE_MS, Math.round(outageMs / 4));
  return Math.min(wanted, LONGEST_PROBE_PAUSE_MS, ...schedule.slice(0, 1));
}

/**
 * The notices that the delivery of a notice may cause. Each of these stops the webhook; any other could fail in its
 * turn and cause more, without end.
 */
export function mayFollowNotice(type: NoticeType): boolean {
  return type === "webhook.paused" || type === "webhook.disabled";
}

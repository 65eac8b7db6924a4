import type { Attempt, Client, Delivery, Webhook } from "../../client/index.js";
import { wait } from "../../client/wait.js";
import { describeAnswer } from "../delivery-view.js";
import { note } from "../terminal.js";
import { printForwarded } from "./forwarding.js";

const POLL_MS = 250;
/** The server pauses a webhook at ten failures in a row. Resuming first clears the count. */
const FAILURES_BEFORE_RESET = 8;
/** Bounds the work of one look. In a longer backlog, the oldest deliveries may get no line. */
const MOST_WATCHED = 1000;

async function deliveriesAfter(client: Client, webhookId: string, settledThrough: number): Promise<Delivery[]> {
  const deliveries = [];
  for await (const delivery of client.deliveries.list(webhookId)) {
    if (delivery.id <= settledThrough || deliveries.length === MOST_WATCHED) break;
    deliveries.push(delivery);
  }
  return deliveries.reverse();
}

function describeStop({ status, status_reason }: Webhook): string {
  const cause = status_reason === "gone" ? "Your app answered 410 Gone, so the" : "The";
  return `warning: ${cause} webhook is ${status}. To go on: inturn webhooks resume dev`;
}

/**
 * Prints what becomes of each delivery, and keeps the webhook going for as long as the app is down. A delivery that
 * runs out of retries goes back to the front of the queue, unless the app has taken a later one meanwhile.
 */
export async function watchDevWebhook(
  client: Client,
  webhookId: string,
  startedAt: number,
  signal: AbortSignal,
): Promise<void> {
  let settledThrough = 0;
  let printed = new Map<number, string>();
  const exhaustedAt = new Map<number, number>();
  let lastStatus = "active";

  const isFromEarlierRun = ({ at }: Attempt) => Date.parse(at) < startedAt;
  const isSettled = ({ status, attempts }: Delivery) =>
    status === "succeeded" || status === "skipped" || (status === "exhausted" && attempts.every(isFromEarlierRun));

  /** Gives whether a delivery is newly exhausted. */
  async function printNews(): Promise<boolean> {
    const deliveries = await deliveriesAfter(client, webhookId, settledThrough);
    const before = printed;
    let exhausted = false;
    printed = new Map();
    for (const [at, { id, event_id, type, status, attempts }] of deliveries.entries()) {
      const attempt = attempts.at(-1);
      if (!attempt || isFromEarlierRun(attempt) || status === "pending" || status === "skipped") continue;
      // The answer to the next one shows whether the app is up, and a resume must not come before it.
      if (status === "exhausted" && deliveries[at + 1]?.status === "pending") continue;
      const answer = describeAnswer(attempt);
      // It is called given up only if it stays exhausted after the resume that follows this look.
      const justExhausted = status === "exhausted" && exhaustedAt.get(id) !== attempt.number;
      if (justExhausted) exhaustedAt.set(id, attempt.number);
      exhausted ||= justExhausted;
      const shown = justExhausted ? "retrying" : status;
      printed.set(id, shown + answer);
      if (before.get(id) !== shown + answer) printForwarded({ event_id, type, status: shown, answer });
    }
    const firstOpen = deliveries.find((delivery) => !isSettled(delivery));
    settledThrough = firstOpen ? firstOpen.id - 1 : (deliveries.at(-1)?.id ?? settledThrough);
    return exhausted;
  }

  while (!signal.aborted) {
    const exhausted = await printNews();
    const webhook = await client.webhooks.get(webhookId);
    const { status, status_reason, consecutive_failures: failures } = webhook;
    if (status === "active" || status_reason === "too_many_failures") {
      if (failures >= FAILURES_BEFORE_RESET || exhausted) await client.webhooks.resume(webhookId);
    } else if (status !== lastStatus) note(describeStop(webhook));
    lastStatus = status;
    await wait(POLL_MS);
  }
}

import type { Ordering } from "../../protocol/api/webhook-settings.js";
import { parseRetryAfter } from "../../protocol/retry-after.js";
import type { QueuedDelivery } from "../../store/deliveries/read-queue.js";
import type { Outcome } from "../../store/deliveries/record.js";
import type { Destination } from "../../store/rows/webhook-rows.js";
import type { Store } from "../../store/store.js";
import type { Clock } from "../clock.js";
import type { Send } from "../destinations/http/sender.js";
import type { Budgets } from "./budgets.js";

export interface AttemptPlan {
  webhookId: number;
  destination: Destination;
  send: Send;
  delivery: QueuedDelivery;
  ordering: Ordering;
  /** See `Claim`. */
  yields: boolean;
  /** Asked after every wait, since a pause or a lost lease may have come meanwhile. */
  isStillWanted(): boolean;
}

/** Makes one attempt. Gives nothing if it was no longer wanted, and throws on trouble that is Inturn's own. */
export async function makeAttempt(
  { store, budgets, clock }: { store: Store; budgets: Budgets; clock: Clock },
  plan: AttemptPlan,
): Promise<Outcome | undefined> {
  const { delivery, destination } = plan;
  const { orgId } = destination;
  const claim = { orgId, size: delivery.size, yields: plan.yields };
  const turn = budgets.acquire(claim);
  if (turn) await turn;
  try {
    let { event } = delivery;
    if (event.data === "" && plan.isStillWanted()) {
      event = {
        ...event,
        data: (await store.run("readEventData", { org_id: orgId, created_at: event.createdAt })) ?? "",
      };
    }
    if (event.data === "" || !plan.isStillWanted()) return undefined;

    const at = clock.now();
    const number = delivery.attempts + 1;
    const answer = await plan.send(event, {
      deliveryId: delivery.id,
      sequence: delivery.sequence,
      number,
      test: false,
      now: at,
    });
    if (answer.ownFault) throw new Error(answer.error ?? "An attempt could not be made.");
    const endedAt = clock.now();
    return {
      orgId,
      webhookId: plan.webhookId,
      deliveryId: delivery.id,
      position: delivery.position,
      queueKey: delivery.queueKey,
      version: destination.version,
      ordering: plan.ordering,
      redeliveryId: delivery.redeliveryId,
      number,
      at,
      endedAt,
      durationMs: answer.durationMs,
      statusCode: answer.statusCode,
      error: answer.error,
      responseBody: answer.responseBody,
      retryAfterMs: parseRetryAfter(answer.retryAfter, endedAt),
      random: Math.random(),
    };
  } finally {
    budgets.release(claim);
  }
}

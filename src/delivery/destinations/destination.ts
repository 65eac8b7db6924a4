import { createHash } from "node:crypto";
import type { Ordering } from "../../protocol/api/webhook-settings.js";
import { type AttemptResult, unanswered } from "../../rules/attempt-result.js";
import type { QueuedDelivery } from "../../store/deliveries/read-queue.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";

const LONGEST_REASON = 500;

export type OutgoingDelivery = Pick<
  QueuedDelivery,
  "id" | "position" | "sequence" | "attempts" | "redeliveryId" | "event"
>;

/** One request, or one message, that is about to be sent. */
export interface OutgoingAttempt {
  /** In queue order. There are several only if the webhook has `batch`. */
  deliveries: readonly [OutgoingDelivery, ...OutgoingDelivery[]];
  /** The ordering that they were queued under, which differs from the setting while an older backlog drains. */
  ordering: Ordering;
  test: boolean;
  /** Milliseconds since 1970. */
  now: number;
  /** Sent as the header of that name. */
  traceparent?: string | undefined;
  /** For a destination that has had to wait before sending: a pause or a lost lease may have come meanwhile. */
  isStillWanted?(): boolean;
}

/**
 * How one webhook's deliveries are sent. It is made anew after each change to the webhook and is never closed, so
 * sockets and tokens belong to whatever makes it.
 */
export interface Destination {
  /** Ends within the delivery time-out. It throws only if the request cannot be built. */
  send(attempt: OutgoingAttempt): Promise<AttemptResult>;
}

export type OpenDestination = (config: DestinationConfig) => Destination;

/**
 * Turns whatever a destination throws, as it opens or sends, into a failed attempt. The cause lies in the webhook's
 * settings or in the event, so its owner must see it in the log, and trying again at once would not help.
 */
export function failingOnThrow(open: OpenDestination): OpenDestination {
  return (config) => {
    let destination: Destination | undefined;
    return {
      async send(attempt) {
        try {
          destination ??= open(config);
          return await destination.send(attempt);
        } catch (error) {
          const reason = (error instanceof Error ? error.message : String(error)).slice(0, LONGEST_REASON);
          const kind = attempt.isStillWanted?.() === false ? "own_trouble" : "failed";
          return unanswered(kind, `The request could not be built: ${reason}`);
        }
      },
    };
  };
}

/** Sends receivers the trace context that the attempt's first event was published in. */
export function passingTraceOn(open: OpenDestination): OpenDestination {
  return (config) => {
    const destination = open(config);
    return {
      send: (attempt) => destination.send({ ...attempt, traceparent: attempt.deliveries[0].event.traceparent }),
    };
  };
}

/**
 * For brokers that drop repeats: 64 hex digits that stay the same through a delivery's retries, and change with each
 * redelivery or replay, which must get through.
 */
export function deduplicationId(webhookId: string, { event, position, redeliveryId }: OutgoingDelivery): string {
  return createHash("sha256")
    .update(`${webhookId} ${position} ${redeliveryId ?? 0} ${event.id}`)
    .digest("hex");
}

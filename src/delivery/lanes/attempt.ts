import type { Ordering } from "../../protocol/api/webhook-settings.js";
import type { QueuedDelivery } from "../../store/deliveries/read-queue.js";
import type { FinishedAttempt } from "../../store/deliveries/record.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { Store } from "../../store/store.js";
import type { Clock } from "../clock.js";
import type { Destination } from "../destinations/destination.js";
import type { Budgets } from "./budgets.js";

/** Roughly what each further item adds to a batch, apart from its data. */
const ENVELOPE_BYTES = 300;

export type Deliveries = [QueuedDelivery, ...QueuedDelivery[]];

export interface AttemptContext {
  store: Store;
  budgets: Budgets;
  clock: Clock;
}

export interface AttemptPlan {
  webhookId: number;
  config: DestinationConfig;
  destination: Destination;
  deliveries: Deliveries;
  ordering: Ordering;
  /** See `Demand`. */
  yields: boolean;
  /** Called if the attempt has to wait for its share of the budgets. */
  waitFor(budget: Promise<void>): Promise<void>;
  /** Asked after every wait, since a pause or a lost lease may have come meanwhile. */
  isStillWanted(): boolean;
}

const lacksData = ({ event }: QueuedDelivery) => event.data === "";

/** Large data is not read ahead. It is fetched only once there is memory for it. */
async function withData(store: Store, deliveries: Deliveries): Promise<Deliveries> {
  const filled: Deliveries = [...deliveries];
  for (const [at, delivery] of deliveries.entries()) {
    if (!lacksData(delivery)) continue;
    const { event } = delivery;
    const data = await store.run("readEventData", { org_id: event.orgId, created_at: event.createdAt });
    filled[at] = { ...delivery, event: { ...event, data: data ?? "" } };
  }
  return filled;
}

/** Makes one attempt. Gives nothing if it was no longer wanted, and throws on trouble that is Inturn's own. */
export async function makeAttempt(
  { store, budgets, clock }: AttemptContext,
  plan: AttemptPlan,
): Promise<FinishedAttempt | undefined> {
  const { webhookId, ordering, isStillWanted } = plan;
  const { orgId, version } = plan.config;
  let { deliveries } = plan;
  const demand = {
    orgId,
    size: deliveries.reduce((sum, { size }) => sum + size + ENVELOPE_BYTES, -ENVELOPE_BYTES),
    yields: plan.yields,
  };
  const turn = budgets.acquire(demand);
  if (turn) await plan.waitFor(turn);
  try {
    if (deliveries.some(lacksData) && isStillWanted()) deliveries = await withData(store, deliveries);
    const start = budgets.starts.acquire(orgId, demand.size);
    if (start) await start;
    if (deliveries.some(lacksData) || !isStillWanted()) return undefined;

    const at = clock.now();
    const result = await plan.destination.send({ deliveries, ordering, test: false, now: at, isStillWanted });
    if (result.kind === "own_trouble" && !isStillWanted()) return undefined;
    if (result.kind === "own_trouble") throw new Error(result.error ?? "An attempt could not be made.");
    return {
      orgId,
      webhookId,
      version,
      ordering,
      deliveries: deliveries.map(({ id, position, sequence, event, queueKey, attempts }) => ({
        id,
        position,
        sequence,
        eventAt: event.createdAt,
        queueKey,
        number: attempts + 1,
      })),
      redeliveryId: deliveries[0].redeliveryId,
      at,
      endedAt: clock.now(),
      random: Math.random(),
      result,
    };
  } finally {
    budgets.release(demand);
  }
}

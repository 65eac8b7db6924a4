import { randomUUID } from "node:crypto";
import type { OpenDestination, OutgoingAttempt } from "../delivery/destinations/destination.js";
import type { Delivery } from "../protocol/api/deliveries.js";
import type { Store } from "../store/store.js";

export const SHARE_IN_FLIGHT_EVERY_MS = 500;
const SHARED_LIFE_MS = 5000;
const MOST_SHARED = 10_000;

/** Knows which deliveries are being sent. The store does not, since writing that down would slow every attempt. */
export class InFlight {
  readonly #server = randomUUID();
  readonly #attempts = new Set<OutgoingAttempt>();
  #atLastLook = new Set<OutgoingAttempt>();
  #hasShared = false;

  constructor(
    private readonly store: Store,
    private readonly hasOtherServers: boolean,
  ) {}

  watching(open: OpenDestination): OpenDestination {
    return (config) => {
      const destination = open(config);
      return {
        send: (attempt) => {
          this.#attempts.add(attempt);
          return destination.send(attempt).finally(() => this.#attempts.delete(attempt));
        },
      };
    };
  }

  /** Tells the other servers of attempts that have lasted since the call before. Quick ones cost no write. */
  async share(): Promise<void> {
    const slow = [...this.#attempts].filter((attempt) => this.#atLastLook.has(attempt));
    this.#atLastLook = new Set(this.#attempts);
    if (slow.length === 0 && !this.#hasShared) return;
    const deliveryIds = idsOf(slow).slice(0, MOST_SHARED);
    await this.store.run("saveSlowAttempts", { server: this.#server, deliveryIds, lifeMs: SHARED_LIFE_MS });
    this.#hasShared = slow.length > 0;
  }

  async markPage<Found extends { data: Delivery[] }>(reading: Promise<Found>): Promise<Found> {
    const page = await reading;
    await this.mark(page.data);
    return page;
  }

  /** Sets `in_flight` on deliveries that were just read. */
  async mark(deliveries: Delivery[]): Promise<void> {
    const here = new Set(idsOf([...this.#attempts]));
    // Another server's list lags, so it is not believed of a delivery that has finished.
    const isWaiting = ({ status }: Delivery) => status === "pending" || status === "retrying";
    const asksOthers = this.hasOtherServers && deliveries.some(isWaiting);
    const elsewhere = new Set(asksOthers ? await this.store.run("readSlowAttempts", this.#server) : []);
    for (const delivery of deliveries)
      delivery.in_flight = here.has(delivery.id) || (isWaiting(delivery) && elsewhere.has(delivery.id));
  }
}

function idsOf(attempts: OutgoingAttempt[]): number[] {
  return attempts.flatMap(({ deliveries }) => deliveries.map(({ id }) => id));
}

import type { Dispatcher } from "../delivery/lanes/dispatcher.js";
import { FairPool } from "../fairness/fair-pool.js";
import type { Published } from "../protocol/api/events.js";
import type { Org } from "../protocol/api/orgs.js";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import { formatMicros } from "../protocol/time.js";
import type { EventDraft } from "../rules/event-identity.js";
import { isOutage } from "../store/core/errors.js";
import type { PublishRequest, Receipt } from "../store/events/admission.js";
import { checkDrafts } from "../store/events/schema-threads.js";
import type { Store } from "../store/store.js";
import type { KeyAndOrgCache } from "./key-and-org-cache.js";

/** For the events that wait for the store. One org can have two full batches waiting, and never takes all of it. */
const WAITING_BYTES = 4 * LIMITS.batchBytes;
/** Counted for each event beside its data. */
const EVENT_OVERHEAD_BYTES = 2048;
const FAILURE_LASTS_MS = 2000;

/** Takes publishes to the store, where those that wait together share a commit, and hands their deliveries to lanes. */
export class Publisher {
  readonly #memory = new FairPool(WAITING_BYTES);
  readonly #storing = new Set<Promise<unknown>>();
  #failedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly store: Store,
    private readonly keysAndOrgs: KeyAndOrgCache,
    private readonly dispatcher: Dispatcher,
    private readonly apiVersion: string,
  ) {}

  get isFailing(): boolean {
    return performance.now() - this.#failedAt < FAILURE_LASTS_MS;
  }

  /** Resolves once the events and their deliveries are on disk. `orgs` are those of the events, and may be recalled. */
  async publish(request: Omit<PublishRequest, "orgs">, orgs: Org[]): Promise<Published[]> {
    const { events, batch } = request;
    const enqueue = (known: Org[]) => this.#submit({ events, batch, orgs: known.map(({ id, uid }) => ({ id, uid })) });
    try {
      return await enqueue(orgs);
    } catch (error) {
      if (!(error instanceof Problem && error.code === "org_not_found")) throw error;
      // One of them has been deleted, and its uid may now name a new org.
      const successors = new Map<number, Org>();
      for (const { id, uid } of orgs) successors.set(id, await this.keysAndOrgs.rereadOrg(uid));
      for (const owner of batch ? [batch, ...events] : events) owner.orgId = (successors.get(owner.orgId) as Org).id;
      return enqueue([...successors.values()]);
    }
  }

  async idle(): Promise<void> {
    while (this.#storing.size > 0) await Promise.allSettled(this.#storing);
  }

  async #submit(request: PublishRequest): Promise<Published[]> {
    const { orgId } = request.batch ?? (request.events[0] as EventDraft);
    const bytes = request.events.reduce((sum, event) => sum + event.data.length + EVENT_OVERHEAD_BYTES, 0);
    if (!this.#memory.tryAcquire(orgId, bytes))
      throw new Problem("overloaded", "Events are coming faster than they can be stored. Try again shortly.");
    const storing = this.#store(request);
    this.#storing.add(storing);
    try {
      return await storing;
    } catch (error) {
      if (isOutage(error)) this.#failedAt = performance.now();
      throw error;
    } finally {
      this.#storing.delete(storing);
      this.#memory.release(orgId, bytes);
    }
  }

  async #store(request: PublishRequest): Promise<Published[]> {
    const verdict = await this.store.run("append", request);
    this.#failedAt = Number.NEGATIVE_INFINITY;
    if ("problem" in verdict) throw Problem.from(verdict.problem);
    if ("receipts" in verdict) return verdict.receipts.map((receipt, at) => this.#handOff(request, at, receipt));
    // Slow schema checks are made between two tries, where they hold up nobody else. All are made at once, since each
    // further try sends the whole request to the store again.
    for (const type of new Set([verdict.unchecked, ...request.events.map((event) => event.type)])) {
      const schema = await this.store.run("readSchema", type);
      if (schema) await checkDrafts(request.events, schema);
    }
    return this.#store(request);
  }

  #handOff({ events, batch }: PublishRequest, at: number, { id, type, createdAt, placements }: Receipt): Published {
    if (placements?.length) {
      const { orgId, objectType, objectId, data, traceparent, apiVersion = this.apiVersion } = events[at] as EventDraft;
      this.dispatcher.offer(
        { id, type, createdAt, orgId, apiVersion, objectType, objectId, data, traceparent },
        placements,
        batch !== undefined,
      );
    }
    return { id, type, created_at: formatMicros(createdAt) };
  }
}

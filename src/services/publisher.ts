import type { Dispatcher } from "../delivery/lanes/dispatcher.js";
import type { Published } from "../protocol/api/events.js";
import type { Org } from "../protocol/api/orgs.js";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import { formatMicros } from "../protocol/time.js";
import type { EventDraft } from "../rules/event-identity.js";
import type { PublishRequest, Receipt, Verdict } from "../store/events/admission.js";
import { checkDrafts, Unchecked } from "../store/events/schema-threads.js";
import type { Store } from "../store/store.js";
import type { KeyAndOrgCache } from "./key-and-org-cache.js";

const MOST_WAITING_BYTES = 3 * LIMITS.batchBytes;
const MOST_BYTES_PER_COMMIT = 4 * 1024 * 1024;
/** Counted for each event beside its data, which also bounds a commit to about two thousand small events. */
const EVENT_OVERHEAD_BYTES = 2048;
const FAILURE_LASTS_MS = 2000;
/** The second waits in the store, which then need not wait for this thread between two commits. */
const WRITES_AT_ONCE = 2;
/** A busy turn of the event loop is not waited out, or this thread and the store would only ever work in turns. */
const LONGEST_GATHER_MS = 3;

interface Waiting {
  request: PublishRequest;
  bytes: number;
  resolve(published: Published[]): void;
  reject(error: unknown): void;
}

/** Group commit: publishes that arrive together, or while the store is busy, share one transaction and its fsync. */
export class Publisher {
  #waiting: Waiting[] = [];
  #bytes = 0;
  readonly #writing = new Set<Promise<void>>();
  #gatheringSince = 0;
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

  /** Slow schema checks are made between two tries, where they hold up nobody else. */
  async #submit(request: PublishRequest): Promise<Published[]> {
    for (;;) {
      try {
        return await this.#enqueue(request);
      } catch (error) {
        if (!(error instanceof Unchecked)) throw error;
        // All at once, since each further try sends the whole request to the store again.
        for (const type of new Set([error.type, ...request.events.map((event) => event.type)])) {
          const schema = await this.store.run("readSchema", type);
          if (schema) await checkDrafts(request.events, schema);
        }
      }
    }
  }

  #enqueue(request: PublishRequest): Promise<Published[]> {
    return new Promise((resolve, reject) => {
      const bytes = request.events.reduce((sum, event) => sum + event.data.length + EVENT_OVERHEAD_BYTES, 0);
      if (this.#bytes + bytes > MOST_WAITING_BYTES) {
        throw new Problem("overloaded", "Events are coming faster than they can be stored. Try again shortly.");
      }
      this.#bytes += bytes;
      if (this.#waiting.push({ request, bytes, resolve, reject }) === 1) {
        this.#gatheringSince = performance.now();
        setImmediate(() => this.#startWrite());
      } else if (performance.now() - this.#gatheringSince > LONGEST_GATHER_MS) this.#startWrite();
    });
  }

  async idle(): Promise<void> {
    while (this.#waiting.length > 0 || this.#writing.size > 0) {
      this.#startWrite();
      await Promise.all(this.#writing);
    }
  }

  #startWrite(): void {
    if (this.#waiting.length === 0 || this.#writing.size >= WRITES_AT_ONCE) return;
    let bytes = 0;
    let count = 0;
    while (count < this.#waiting.length && bytes < MOST_BYTES_PER_COMMIT)
      bytes += (this.#waiting[count++] as Waiting).bytes;
    const writing = this.#write(this.#waiting.splice(0, count)).then(() => {
      this.#bytes -= bytes;
      this.#writing.delete(writing);
      this.#startWrite();
    });
    this.#writing.add(writing);
  }

  async #write(group: Waiting[]): Promise<void> {
    let verdicts: Verdict[] | undefined;
    try {
      while (!verdicts)
        verdicts = await this.store.run(
          "append",
          group.map((each) => each.request),
        );
    } catch (error) {
      // A fault may lie with one publish, and must not fail its neighbours. An outage fails them all.
      if (group.length > 1 && !(error instanceof Problem)) for (const each of group) await this.#write([each]);
      else for (const each of group) each.reject(error);
      if (error instanceof Problem) this.#failedAt = performance.now();
      return;
    }
    this.#failedAt = Number.NEGATIVE_INFINITY;
    verdicts.forEach((verdict, at) => {
      const { request, resolve, reject } = group[at] as Waiting;
      if ("problem" in verdict) reject(Problem.from(verdict.problem));
      else if ("unchecked" in verdict) reject(new Unchecked(verdict.unchecked));
      else
        resolve(verdict.receipts.map((receipt, index) => this.#handOff(request.events[index] as EventDraft, receipt)));
    });
  }

  #handOff(draft: EventDraft, { id, type, createdAt, placements }: Receipt): Published {
    if (placements?.length) {
      const { orgId, objectType, objectId, data, apiVersion = this.apiVersion } = draft;
      this.dispatcher.offer({ id, type, createdAt, orgId, apiVersion, objectType, objectId, data }, placements);
    }
    return { id, type, created_at: formatMicros(createdAt) };
  }
}

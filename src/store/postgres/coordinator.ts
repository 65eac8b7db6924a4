import { randomUUID } from "node:crypto";
import type { Member, Membership } from "../backend.js";
import type { Cipher } from "../core/cipher.js";
import { checkEncryptionKey } from "../core/encryption-key.js";
import { Repeater } from "../core/repeater.js";
import type { Changes } from "../core/transaction.js";
import { connectionOn } from "./connection.js";
import { endLease, renewLease, takeLease } from "./leases.js";
import { listen } from "./listener.js";
import { BEGIN_READ, BEGIN_WRITE, Pool, type Query } from "./pool.js";
import { readNews, toSignal, trimSignals } from "./signals.js";

const RENEW_EVERY_MS = 600;
const POLL_EVERY_MS = 500;
const TRIM_EVERY_MS = 30_000;
/** Attempts start only within this long of a renewal. */
const PROOF_LASTS_MS = 2000;
/** Long enough to ride out a short stall of the database. */
const SHORTEST_LEASE_MS = 12_000;
/** These tables are tiny, and some of their queries have no index. */
const ALLOW_SCANS = "set local enable_seqscan = on";

/** Keeps this server's share of the slots, and passes on what other servers have changed. */
export class Coordinator implements Membership {
  lease = randomUUID();
  /** Marks the signals of this server, which has acted on them already. */
  sender = randomUUID();
  /** Connections of its own, so that a busy API cannot cost the server its lease. */
  readonly #pool: Pool;
  /** Outlasts any attempt, so that no other server takes over a webhook while one is in flight. */
  readonly #leaseMs: number;
  readonly #owned = new Set<number>();
  /** Slots that are being given up: true once nothing of theirs is in flight. */
  readonly #releasing = new Map<number, boolean>();
  readonly #repeaters: Repeater[] = [];
  #renewer: Repeater | undefined;
  #pollFailed = false;
  #isTaken = false;
  #isLeaving = false;
  #provedAt = Number.NEGATIVE_INFINITY;
  #heardAt = Number.NEGATIVE_INFINITY;
  #snapshot: string | undefined;
  #stopListening: (() => Promise<void>) | undefined;

  constructor(
    private readonly url: string,
    private readonly member: Member,
    private readonly cipher: Cipher,
  ) {
    this.#pool = new Pool(url, 3, 5000);
    this.#leaseMs = Math.max(SHORTEST_LEASE_MS, PROOF_LASTS_MS + member.attemptTimeoutMs);
  }

  owns(slot: number): boolean {
    return this.#owned.has(slot);
  }

  /** A server that has not heard the news lately might also miss a pause or a rotation. */
  mayStart(): boolean {
    return performance.now() - Math.min(this.#provedAt, this.#heardAt) < PROOF_LASTS_MS;
  }

  /** For a commit whose answer was lost: it may have landed already, or may land yet. */
  mayHaveCommitted(changes: Changes): void {
    this.sender = randomUUID();
    this.member.apply(toSignal(changes));
  }

  async start(): Promise<void> {
    // Signals are followed from before the first slot is taken, so that nothing falls between the two.
    await this.#poll()
      .then(() => this.#renew())
      .catch(async (error) => {
        await this.#pool.close();
        throw error;
      });
    const repeat = (everyMs: number, work: () => Promise<void>) =>
      new Repeater(everyMs, work, (error) => this.member.report(error));
    const poller = repeat(POLL_EVERY_MS, () => this.#poll());
    this.#renewer = repeat(RENEW_EVERY_MS, () => this.#renew());
    this.#repeaters.push(
      poller,
      this.#renewer,
      repeat(TRIM_EVERY_MS, () => this.#transact(trimSignals)),
    );
    this.#stopListening = listen(this.url, () => poller.runSoon());
  }

  releaseAll(): void {
    this.#isLeaving = true;
    for (const slot of [...this.#owned]) this.#release(slot);
  }

  async leave(): Promise<void> {
    await Promise.all([...this.#repeaters.map((repeater) => repeater.stop()), this.#stopListening?.()]);
    this.#owned.clear();
    await this.#transact((query) => endLease(query, this.lease)).catch((error) => this.member.report(error));
    await this.#pool.close();
  }

  #transact<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    return this.#pool.transact(BEGIN_WRITE + ALLOW_SCANS, async (query) => {
      const result = await work(query);
      await query("commit");
      return result;
    });
  }

  async #poll(): Promise<void> {
    const askedAt = performance.now();
    const afterFailure = this.#pollFailed;
    this.#pollFailed = true;
    // One round trip, since waking up is most of what a server at rest spends.
    const [news] = await this.#pool.transact(BEGIN_READ + ALLOW_SCANS, (query) =>
      Promise.all([readNews(query, this.sender, this.#snapshot, afterFailure), query("commit")]),
    );
    this.#pollFailed = false;
    this.#snapshot = news.snapshot;
    this.member.apply(news);
    this.#heardAt = askedAt;
    if (news.orgsWithOutbox.length > 0) this.member.drain(news.orgsWithOutbox);
  }

  async #renew(): Promise<void> {
    const askedAt = performance.now();
    const released = [...this.#releasing].filter(([, quiet]) => quiet).map(([slot]) => slot);
    const standing = await this.#transact(async (query) => {
      if (!this.#isTaken) {
        await takeLease(query, this.lease, this.#leaseMs);
        await checkEncryptionKey(connectionOn(query).db, this.cipher);
      }
      return renewLease(query, this.lease, this.#leaseMs, released, this.#isLeaving);
    });
    // A crash or failover of the database may have undone a commit that gave this server a slot.
    this.#isTaken = standing !== undefined && [...this.#owned].every((slot) => standing.slots.includes(slot));
    if (!standing || !this.#isTaken) return this.#startAfresh();
    this.#provedAt = askedAt;

    for (const slot of released) this.#releasing.delete(slot);
    const gained = standing.slots.filter((slot) => !this.#owned.has(slot) && !this.#releasing.has(slot));
    for (const slot of gained) this.#owned.add(slot);
    if (gained.length > 0) this.member.adopt(gained);
    for (const slot of standing.slots.filter((slot) => this.#owned.has(slot)).slice(standing.share))
      this.#release(slot);
  }

  #release(slot: number): void {
    const { lease } = this;
    this.#owned.delete(slot);
    this.#releasing.set(slot, false);
    void this.member.release(slot).then(() => {
      if (lease !== this.lease) return;
      this.#releasing.set(slot, true);
      this.#renewer?.runSoon();
    });
  }

  async #startAfresh(): Promise<void> {
    const expired = this.lease;
    this.lease = randomUUID();
    this.#provedAt = Number.NEGATIVE_INFINITY;
    this.#owned.clear();
    this.#releasing.clear();
    this.member.abandon();
    await this.#transact((query) => endLease(query, expired));
    await this.#renew();
  }
}

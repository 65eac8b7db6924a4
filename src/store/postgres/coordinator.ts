import { randomUUID } from "node:crypto";
import type { Member, Membership, Supervisor } from "../backend.js";
import type { Cipher } from "../core/cipher.js";
import { checkEncryptionKey } from "../core/encryption-key.js";
import { Repeater } from "../core/repeater.js";
import type { Changes } from "../core/transaction.js";
import { connectionOn } from "./connection.js";
import type { Database } from "./database.js";
import { adoptCluster } from "./failover.js";
import { endLease, endStuckTransactions, renewLease, SHORTEST_LEASE_MS, takeLease } from "./leases.js";
import { BEGIN_READ, BEGIN_UNCHECKED, BEGIN_WRITE, failedWith, Pool, type Query } from "./pool.js";
import { readNews, toSignal, trimSignals } from "./signals.js";

const RENEW_EVERY_MS = 600;
/** News tends to be followed by more, so for a while after any the polls come quickly. */
const POLL_EVERY_MS = { atRest: 200, afterNews: 10 };
const QUICK_POLLS_LAST_MS = 2000;
const END_STUCK_EVERY_MS = 1000;
const TRIM_EVERY_MS = 30_000;
/** Attempts start only within this long of a renewal. */
const PROOF_LASTS_MS = 2000;
/** These tables are tiny, and some of their queries have no index. */
const ALLOW_SCANS = "set local enable_seqscan = on";

export interface CoordinatorParts {
  database: Database;
  member: Member;
  cipher: Cipher;
  now(): number;
  supervisor: Supervisor | undefined;
}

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
  #newsAt = Number.NEGATIVE_INFINITY;
  private readonly member: Member;

  constructor(private readonly parts: CoordinatorParts) {
    const { database, member } = parts;
    this.member = member;
    database.lease = this.lease;
    this.#pool = new Pool(database, 3, 5000);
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
    await this.#renew();
    const repeat = (everyMs: number | (() => number), work: () => Promise<void>) =>
      new Repeater(everyMs, work, (error) => this.member.report(error));
    const pollEveryMs = () =>
      POLL_EVERY_MS[performance.now() - this.#newsAt < QUICK_POLLS_LAST_MS ? "afterNews" : "atRest"];
    this.#renewer = repeat(RENEW_EVERY_MS, () => this.#renew().catch((error) => this.#afterFailedRenewal(error)));
    this.#repeaters.push(
      this.#renewer,
      repeat(pollEveryMs, () => this.#poll()),
      repeat(END_STUCK_EVERY_MS, () => this.#read((query) => endStuckTransactions(query, this.parts.database))),
      repeat(TRIM_EVERY_MS, () => this.#transact(trimSignals)),
    );
  }

  releaseAll(): void {
    this.#isLeaving = true;
    for (const slot of [...this.#owned]) this.#release(slot);
  }

  async leave(): Promise<void> {
    await Promise.all(this.#repeaters.map((repeater) => repeater.stop()));
    this.#owned.clear();
    await this.#transact((query) => endLease(query, this.lease)).catch((error) => this.member.report(error));
  }

  #transact<Result>(work: (query: Query) => Promise<Result>, begin = BEGIN_WRITE): Promise<Result> {
    return this.#pool.transact(begin + ALLOW_SCANS, async (query) => {
      const result = await work(query);
      await query("commit");
      return result;
    });
  }

  /** Runs one statement in one round trip, since waking up is most of what a server at rest spends. */
  async #read<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    const [result] = await this.#pool.transact(BEGIN_READ + ALLOW_SCANS, (query) =>
      Promise.all([work(query), query("commit")]),
    );
    return result;
  }

  async #poll(): Promise<void> {
    const askedAt = performance.now();
    const afterFailure = this.#pollFailed;
    this.#pollFailed = true;
    const since = this.#snapshot;
    const news = await this.#read((query) => readNews(query, this.sender, since, afterFailure));
    this.#pollFailed = false;
    // The poll for a new lease has overtaken this one, whose snapshot may be of a database that has failed over.
    if (since !== this.#snapshot) return;
    this.#snapshot = news.snapshot;
    if (news.changed.length + news.woken.length + news.orgsWithOutbox.length > 0) this.#newsAt = askedAt;
    this.member.apply(news);
    this.#heardAt = askedAt;
    if (news.orgsWithOutbox.length > 0) this.member.drain(news.orgsWithOutbox);
  }

  async #afterFailedRenewal(error: unknown): Promise<void> {
    const { supervisor, now } = this.parts;
    if (failedWith(error, "newerFormat")) return supervisor?.halt(error.cause);
    if (!failedWith(error, "clusterChanged")) throw error;
    const news = await this.#transact((query) => adoptCluster(query, now()), BEGIN_UNCHECKED);
    if (news) supervisor?.warn(news);
    await this.#renew();
  }

  async #renew(): Promise<void> {
    // Signals are followed from before a lease's first slot is taken, so that nothing falls between the two.
    if (this.#snapshot === undefined) await this.#poll();
    const askedAt = performance.now();
    const released = [...this.#releasing].filter(([, quiet]) => quiet).map(([slot]) => slot);
    const standing = await this.#transact(async (query) => {
      if (!this.#isTaken) {
        await takeLease(query, this.lease, this.#leaseMs);
        await checkEncryptionKey(connectionOn(query).db, this.parts.cipher);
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
    this.parts.database.lease = this.lease;
    this.#provedAt = Number.NEGATIVE_INFINITY;
    this.#snapshot = undefined;
    this.#owned.clear();
    this.#releasing.clear();
    this.member.abandon();
    this.parts.database.plans.forget();
    await this.#transact((query) => endLease(query, expired));
    await this.#renew();
  }
}

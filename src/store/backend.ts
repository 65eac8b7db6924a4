import type { Changes } from "./core/transaction.js";
import type { Call } from "./scheduling/calls.js";

/** What a server that sends deliveries hears from the store, apart from the changes of its own transactions. */
export interface Member {
  readonly attemptTimeoutMs: number;
  /** These slots are now this server's, or may have changed unseen: look for their work. */
  adopt(slots: number[]): void;
  /** Finish and record what is in flight in this slot, and start no more. */
  release(slot: number): Promise<void>;
  /** The lease is lost: forget everything. */
  abandon(): void;
  /** Another server has committed these. */
  apply(changes: Pick<Changes, "changed" | "woken">): void;
  /** These orgs have SQL publishes waiting. */
  drain(orgIds: number[]): void;
  report(error: unknown): void;
}

export interface Membership {
  /** Fences what this server records. */
  readonly lease: string;
  owns(slot: number): boolean;
  /** Whether the lease was proved so lately that an attempt started now ends before another server can take over. */
  mayStart(): boolean;
  /** Hands over each slot as soon as it is quiet, so that one slow attempt does not hold up the rest at a stop. */
  releaseAll(): void;
  leave(): Promise<void>;
}

/** Whoever runs a server on a database that other servers share. */
export interface Supervisor {
  /** Ends a start that is waiting for other servers. */
  signal: AbortSignal;
  warn(message: string): void;
  /** This release can no longer work on the database: stop. */
  halt(reason: Error): void;
}

/** A database, opened. */
export interface Backend {
  run(call: Call, signal: AbortSignal | undefined): Promise<unknown>;
  join(member: Member): Promise<Membership>;
  close(): Promise<void>;
}

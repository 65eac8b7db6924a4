import { type Kysely, type RawBuilder, type SqlBool, sql } from "kysely";
import { LRUCache } from "lru-cache";
import type { NoticeData, NoticeType } from "../../protocol/notices.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import type { Router } from "../../rules/router.js";
import type { Bulk, BulkRead } from "./bulk.js";
import { CatalogCache } from "./catalog-cache.js";
import { Cipher } from "./cipher.js";
import type { Tables } from "./tables.js";

export interface StoreConfig {
  encryptionKey: string;
  apiVersion: string;
  retrySchedule: number[];
  retentionMs: number;
  maxBacklogAgeMs: number | undefined;
  mailEnabled: boolean;
  /** The uid of the org that gets a copy of every notice. */
  noticeOrg: string | undefined;
}

/** All that differs between the databases, as seen from inside a transaction. */
export interface Connection {
  db: Kysely<Tables>;
  /** Whether other servers, and SQL publishers, write to the database too. */
  shared: boolean;
  /** The rest of a condition that the value before it is one of these. */
  among(values: readonly number[] | readonly string[]): RawBuilder<unknown>;
  /** A subquery with the columns `first` and `second`. */
  pairs(values: readonly (readonly [number | string, number | string])[]): RawBuilder<unknown>;
  /** A condition on a table's rows that takes one look in its index for each of the `pairs`. */
  lookUp(table: keyof Tables, columns: [string, string], pairs: RawBuilder<unknown>): RawBuilder<SqlBool>;
  read<Found>(statement: BulkRead<Found>, ids: Iterable<number>): Promise<Found[]>;
  /** Runs statements that touch different rows, in any order. */
  write(bulks: Bulk[]): Promise<void>;
  /** Waits until no other transaction can add events, and keeps it so. False if that takes too long. */
  excludeWriters(): Promise<boolean>;
  /** Throws `LeaseLost` unless the lease holds, and keeps it from being taken over until the commit. */
  holdLease(lease: string): Promise<void>;
  /** False if another transaction has this turn. */
  takeTurn(task: "retention"): Promise<boolean>;
  /** Asks that what this transaction overwrites leaves the files soon after its commit, where the database allows. */
  dropOldCopies?(): void;
  /** Spares this transaction the zeroing of the pages that it frees, which would write each of them once more. */
  leaveFreedPages?(): void;
}

/** Where a new delivery stands in its webhook's queue. */
export interface Placement {
  webhookId: number;
  deliveryId: number;
  sequence: number;
  /** The position before it, by which a lane knows that it has missed none. */
  previous: number;
}

/** What the server must hear of once a transaction has committed. The first three lists hold webhook ids. */
export interface Changes {
  /** Their settings or queues changed. */
  changed: number[];
  /** They have new deliveries. */
  woken: number[];
  /** They have new deliveries, which the publisher hands to this server's lanes itself. */
  handedOff: number[];
  /** SQL publishes that have joined their org's order, to be handed to the lanes in the same way. */
  drained: (WireEvent & { placements: Placement[] })[];
  /** SQL publishes that were refused, as the log tells of them. */
  rejected: { rejected_event: number; org: string | null; event_id: string | null; type: string; code: string }[];
  notices: { orgId: number; type: NoticeType; data: NoticeData }[];
  /** How many events were published, apart from notices. */
  published: number;
  /** There is a new job, or mail to send. */
  hasTasks: boolean;
  /** The orgs that have events left to fan out. */
  behind: number[];
  /** The public ids of jobs that have been given up. */
  failedJobs: string[];
}

export interface Actor {
  keyId: string | null;
  name: string;
  /** A customer, who is held to limits that the operator is not. */
  isOfOrg?: boolean;
}

/** What lasts from one transaction to the next. Each cache is checked against a version in the database. */
export function createMemory(config: StoreConfig) {
  return {
    config,
    cipher: new Cipher(config.encryptionKey),
    routers: new LRUCache<number, { version: number; router: Router }>({
      maxSize: 50_000,
      sizeCalculation: ({ router }) => router.size + 1,
    }),
    catalog: new CatalogCache(),
    /** The jobs of which this process has noted its start. */
    startedJobs: new Set<number>(),
  };
}
export type Memory = ReturnType<typeof createMemory>;

export interface Transaction extends Connection, Memory {
  now: number;
  actor: Actor | undefined;
  changes: Changes;
  /** The orgs whose SQL publishes have been taken in since this step's calls were made. */
  drainedOrgs: readonly number[];
  /** See `addWeight`. */
  extraWeight: Map<number, number>;
  afterCommit: (() => void)[];
}

export function noChanges(): Changes {
  return {
    changed: [],
    woken: [],
    handedOff: [],
    drained: [],
    rejected: [],
    notices: [],
    published: 0,
    hasTasks: false,
    behind: [],
    failedJobs: [],
  };
}

/** Makes an org pay for work that its calls were not known to bring. */
export function addWeight(tx: Transaction, orgId: number, rows: number): void {
  tx.extraWeight.set(orgId, (tx.extraWeight.get(orgId) ?? 0) + rows);
}

export function isIn(tx: Connection, column: string, values: readonly number[] | readonly string[]) {
  return sql<SqlBool>`${sql.ref(column)} ${tx.among(values)}`;
}

export function pairIsIn(
  tx: Connection,
  table: keyof Tables,
  columns: [string, string],
  values: Parameters<Connection["pairs"]>[0],
) {
  return tx.lookUp(table, columns, tx.pairs(values));
}

/** A version that no rolled-back transaction has used, as a counter's next value may have been. */
export function freshVersion(): number {
  return Math.floor(Math.random() * 2 ** 48);
}

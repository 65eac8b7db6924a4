/** An event on its way into the inbox. */
export interface NewEntry {
  id: string;
  /** Publishers may choose ids, so two orgs can share one. Empty if the body names no org. */
  org: string;
  /** Events of one queue are handled one at a time. An object's events share one, and so do all without an object. */
  queue: string;
  /** Sorts as the times do. Empty if the event has none. */
  created: string;
  /** JSON: what intake learnt about the event. */
  facts: string;
  body: string;
}

/** How new a state is. */
export interface Mark {
  created: string;
  sequence: number | null;
}

export type State = "pending" | "done" | "dead";

export interface ClaimedRow {
  position: number;
  queue: string;
  created: string;
  facts: string;
  body: string;
  attempts: number;
  /** JSON: the handlers that succeeded in earlier attempts. */
  finished_handlers: string | null;
  mark_created: string | null;
  mark_sequence: number | null;
}

export interface Outcome<Db> {
  state: State;
  /** Milliseconds since 1970: when a pending event is due again, or when another finished. */
  at: number;
  error?: string;
  finishedHandlers?: string;
  mark?: Mark | undefined;
  writes: ((db: Db) => unknown)[];
}

/** The sole right to handle one event. It ends with `release`, or with the process. */
export interface Claim<Db> {
  row: ClaimedRow;
  /** Commits the outcome with its writes, or nothing. After a failure it may be called again. */
  settle(outcome: Outcome<Db>): Promise<void>;
  release(): void;
}

/** Narrows a claim to one queue, in which the event with this id need not wait for its retry. */
export type ClaimTarget = Pick<NewEntry, "queue" | "id">;

export interface Driver<Db> {
  /** Runs one statement and gives its rows. */
  query<Row>(sql: string, values: unknown[]): Promise<Row[]>;
  /** Stores the entries that are new, durably, and counts them. */
  add(entries: NewEntry[]): Promise<number>;
  claim(limit: number, now: number, target?: ClaimTarget): Promise<Claim<Db>[]>;
  /** Puts a dead letter back into its queue. */
  revive(position: number, queue: string): Promise<void>;
  close(): Promise<void>;
}

/** What a handler's write gets on SQLite: a better-sqlite3 `Database`. */
export interface SqliteTransaction {
  exec(sql: string): unknown;
  prepare(sql: string): {
    run(...values: unknown[]): { changes: number; lastInsertRowid: number | bigint };
    get(...values: unknown[]): unknown;
    all(...values: unknown[]): unknown[];
  };
}

/** What a handler's write gets on PostgreSQL: a `pg` client. */
export interface PostgresTransaction {
  query(sql: string, values?: unknown[]): Promise<{ rows: Record<string, unknown>[]; rowCount: number | null }>;
}

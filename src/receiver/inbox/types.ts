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
  /** Attempts up to the last outcome, and how many of those the death of a process cut short. */
  attempts: number;
  interruptions: number;
  /** Attempts that began since then. Nobody else holds the claim, so each of these was cut short too. */
  unfinished: number;
  /** JSON: the handlers that succeeded in earlier attempts. */
  finished_handlers: string | null;
  mark_created: string | null;
  mark_sequence: number | null;
}

export interface Outcome<Db> {
  state: State;
  /** Milliseconds since 1970: when a pending event is due again, or when another finished. */
  at: number;
  /** All so far. */
  attempts: number;
  error?: string;
  finishedHandlers?: string | null;
  mark?: Mark | undefined;
  writes: ((db: Db) => unknown)[];
}

/** How a claim ends: with the outcome of the last event that it reached. */
export interface Settlement<Db> {
  /** The positions given to `begin`, whether they were reached or not. */
  begun: number[];
  /** The positions handled before `row`, which left nothing to write. */
  passed: number[];
  row: ClaimedRow;
  outcome: Outcome<Db>;
}

/** The sole right to handle a queue, whose head is `row`. It ends with `release`, or with the process. */
export interface Claim<Db> {
  row: ClaimedRow;
  /** Counts an unfinished attempt at each event, in a commit that outlives the process. */
  begin(positions: number[]): Promise<void>;
  /** Commits the outcomes with their writes, or nothing. After a failure it may be called again. */
  settle(settlement: Settlement<Db>): Promise<void>;
  release(): void;
}

/** Narrows a claim to one queue, in which the event with this id need not wait for its retry. */
export type ClaimTarget = Pick<NewEntry, "queue" | "id">;

export interface Driver<Db> {
  /** Runs one statement and gives its rows. */
  query<Row>(sql: string, values: unknown[]): Promise<Row[]>;
  /** Stores the entries that are new, in one durable commit, and counts them. */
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

import pg from "pg";
import { setDeadline } from "../core/deadline.js";
import { storeUnavailable } from "../core/errors.js";
import { CURRENT_FORMAT } from "../formats/migrate.js";
import type { Client } from "./client.js";
import type { Database } from "./database.js";

const QUERY_TIMEOUT_MS = 20_000;
/** A `begin` takes no time, so a connection that leaves it unanswered for this long is taken to be dead. */
const BEGIN_TIMEOUT_MS = 2000;
const WAIT_FOR_CLIENT_MS = 5000;
/** A new connection is slow until it has read the catalogue, so a short lull must not close those that there are. */
const KEEP_IDLE_MS = 120_000;

/** The error codes that Inturn acts on. The last two are raised by the SQL function `check_database`. */
export const CODES = { readOnly: "25006", lockTimeout: "55P03", newerFormat: "IN001", clusterChanged: "IN002" };
/** Those, and connections, resources, shutdowns, system errors, time-outs and rollbacks. */
const UNAVAILABLE_CODES = new RegExp(`^(${Object.values(CODES).join("|")}|08|53|57|58|25P03|40)`);

const NO_SUCH_FUNCTION = "42883";

// Each transaction makes its own settings, since a pooler may give the next one's session to another program.
const SETTINGS = [
  "search_path = inturn",
  // Frees the locks of a server that is frozen or cut off between two statements.
  "idle_in_transaction_session_timeout = '5s'",
  // Every query is written for an index, and the planner's guesses about tables that fill and drain within seconds
  // are not to be trusted.
  "enable_seqscan = off",
  "enable_bitmapscan = off",
  "enable_hashjoin = off",
  "enable_mergejoin = off",
  "jit = off",
]
  .map((setting) => `set local ${setting};`)
  .join("");

export const BEGIN_READ = `begin isolation level repeatable read read only;${SETTINGS}`;
/** For migrations and the like, which must run where `BEGIN_WRITE` refuses. */
export const BEGIN_UNCHECKED = `begin isolation level read committed;${SETTINGS}`;
/** Fails if the format is newer than this release's, or if the database has failed over and may have lost commits. */
export const CHECK_DATABASE = `select check_database(${CURRENT_FORMAT});`;
export const BEGIN_WRITE = BEGIN_UNCHECKED + CHECK_DATABASE;

/** `prepare` keeps the plan. It is only for a statement with one possible plan: one made for a small table must last. */
type Statement = [text: string, values?: readonly unknown[], options?: { prepare: boolean }];

export interface Query {
  <Row extends pg.QueryResultRow>(...statement: Statement): Promise<pg.QueryResult<Row>>;
  /** Sends a statement without waiting for its answer, which saves a round trip. Its failure fails the next query. */
  ahead(...statement: Statement): Promise<void>;
}

function translate(error: unknown): never {
  const { message, code } = error as { message: string; code?: string };
  const isFault = error instanceof pg.DatabaseError && !UNAVAILABLE_CODES.test(code ?? "");
  // The driver's own error may quote a row's values in its other fields.
  const plain = Object.assign(new Error(message || code), { code });
  throw isFault ? plain : storeUnavailable(plain);
}

/** Whether a transaction failed with one of `CODES`. */
export function failedWith(error: unknown, code: keyof typeof CODES): error is Error & { cause: Error } {
  return (error as { cause?: { code?: string } }).cause?.code === CODES[code];
}

/** Runs transactions on at most `size` connections. They close with their `Database`. */
export class Pool {
  /** The one used last is at the end. */
  readonly #idle: Client[] = [];
  readonly #waiting = new Set<() => void>();
  #running = 0;

  constructor(
    private readonly database: Database,
    private readonly size: number,
    private readonly queryTimeoutMs = QUERY_TIMEOUT_MS,
  ) {}

  /** `begin` starts the transaction, and `work` commits it. If that throws, all that it did is undone. */
  async transact<Result>(begin: string, work: (query: Query) => Promise<Result>): Promise<Result> {
    if (this.#running < this.size) this.#running++;
    else await this.#waitForTurn().catch(translate);
    let client: Client | undefined;
    try {
      client = this.#takeIdle() ?? (await this.database.connect().catch(translate));
      return await this.#transactOn(client, begin, work);
    } finally {
      if (client) this.#idle.push(client);
      const [next] = this.#waiting;
      if (next) next();
      else this.#running--;
    }
  }

  async closeIdle(): Promise<void> {
    await Promise.all(this.#idle.splice(0).map((client) => client.end()));
  }

  #waitForTurn(): Promise<void> {
    return new Promise((resolve, reject) => {
      const start = () => {
        this.#waiting.delete(start);
        callOff();
        resolve();
      };
      const callOff = setDeadline(WAIT_FOR_CLIENT_MS, () => {
        this.#waiting.delete(start);
        reject(new Error(`No database connection came free within ${WAIT_FOR_CLIENT_MS / 1000} s.`));
      });
      this.#waiting.add(start);
    });
  }

  #takeIdle(): Client | undefined {
    const idle = this.#idle;
    while (idle[0] && performance.now() - idle[0].heardAt > KEEP_IDLE_MS) void idle.shift()?.end();
    while (idle.at(-1)?.isOpen === false) idle.pop();
    return idle.pop();
  }

  async #transactOn<Result>(client: Client, begin: string, work: (query: Query) => Promise<Result>): Promise<Result> {
    const { plans } = this.database;
    const send = (...[text, values = [], options]: Statement) => {
      const call = options?.prepare ? plans.callFor(text) : undefined;
      const answer = client
        .query({
          text: call ?? text,
          values: values as unknown[],
          query_timeout: this.queryTimeoutMs,
        } as pg.QueryConfig)
        .catch((error) => {
          // A server that takes no writes may be the primary no longer. A new connection finds the one that is.
          if (!(error instanceof pg.DatabaseError) || error.severity !== "ERROR" || error.code === CODES.readOnly)
            client.destroy();
          if (!call || error.code !== NO_SUCH_FUNCTION) return translate(error);
          plans.forget();
          throw storeUnavailable(new Error(error.message));
        });
      const count = ({ fields }: pg.QueryResult) =>
        plans.countUse(text, values.length, fields, (sql) =>
          this.transact(BEGIN_WRITE, (own) => own(`${sql}; commit`)),
        );
      // It may fail while an earlier answer is still awaited.
      answer.then(options?.prepare && !call ? count : undefined, () => {});
      return answer;
    };
    const begunAt = performance.now();
    const callOff = setDeadline(BEGIN_TIMEOUT_MS, () => {
      client.destroy();
      this.database.dropSilentSince(begunAt);
    });
    const mark = `;set local application_name = '${this.database.markOf(client)}';`;
    let unheard: Promise<unknown> = send(begin.replace(";", mark));
    unheard.then(callOff, callOff);
    const query: Query = async (...statement) => {
      const answer = send(...statement);
      await unheard;
      return answer;
    };
    query.ahead = async (...statement) => {
      await unheard;
      unheard = send(...statement);
    };
    try {
      return await work(query);
    } catch (error) {
      if (client.isOpen) await send("rollback").catch(() => client.destroy());
      throw error;
    }
  }
}

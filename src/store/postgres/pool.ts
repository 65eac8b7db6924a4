import pg from "pg";
import { storeUnavailable } from "../core/errors.js";
import { Client } from "./client.js";

/** Bounds how long a frozen or cut-off server can hold a lock. */
const IDLE_IN_TRANSACTION = "5s";
const QUERY_TIMEOUT_MS = 20_000;
/** A new connection is slow until it has read the catalogue, so a short lull must not close those that there are. */
const KEEP_IDLE_MS = 120_000;
/** Connections, resources, shutdowns, system errors, time-outs, and a server that has become a standby. */
const UNAVAILABLE_CODES = /^(08|53|57|58|25P03|25006|55P03|40)/;

// Every query is written for an index, and the planner's guesses about tables that fill and drain within seconds are
// not to be trusted.
const SETTINGS = [
  "search_path = inturn",
  `idle_in_transaction_session_timeout = '${IDLE_IN_TRANSACTION}'`,
  "enable_seqscan = off",
  "enable_bitmapscan = off",
  "enable_hashjoin = off",
  "enable_mergejoin = off",
  "jit = off",
];
const setAll = (scope: "session" | "local") => SETTINGS.map((setting) => `set ${scope} ${setting};`).join("");
const SET_LOCALLY = setAll("local");

export const BEGIN_READ = "begin isolation level repeatable read read only;";
export const BEGIN_WRITE = "begin isolation level read committed;";

/** `prepare` is only for a statement that has one possible plan: one made while a table is small must suit it later. */
type Statement = [text: string, values?: readonly unknown[], options?: { prepare: boolean }];

export interface Query {
  <Row extends pg.QueryResultRow>(...statement: Statement): Promise<pg.QueryResult<Row>>;
  /** Sends a statement without waiting for its answer, which saves a round trip. Its failure fails the next query. */
  ahead(...statement: Statement): Promise<void>;
}

const statementNames = new Map<string, string>();

function nameOf(text: string): string {
  if (!statementNames.has(text)) statementNames.set(text, `inturn_${statementNames.size}`);
  return statementNames.get(text) as string;
}

const types = new pg.TypeOverrides();
// Every bigint here is a time, a count or an id, all far below 2^53.
types.setTypeParser(pg.types.builtins.INT8, Number);

export function connectionOptions(url: string): pg.ClientConfig {
  return {
    connectionString: url,
    types,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    connectionTimeoutMillis: 5000,
    fallback_application_name: "inturn",
  };
}

function translate(error: unknown): never {
  const isFault = error instanceof pg.DatabaseError && !UNAVAILABLE_CODES.test(error.code ?? "");
  // The driver's own error may quote a row's values in its other fields.
  const plain = new Error((error as Error).message || String((error as { code?: string }).code));
  throw isFault ? plain : storeUnavailable(plain);
}

export class Pool {
  readonly #pool: pg.Pool;

  constructor(
    url: string,
    max: number,
    private readonly queryTimeoutMs = QUERY_TIMEOUT_MS,
  ) {
    this.#pool = new pg.Pool({
      ...connectionOptions(url),
      Client,
      max,
      pipeline: true,
      idleTimeoutMillis: KEEP_IDLE_MS,
    });
    // A broken connection also fails its query, or is simply replaced. Unheard, the event would end the process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** `begin` starts the transaction, and `work` commits it. If that throws, all that it did is undone. */
  async transact<Result>(begin: string, work: (query: Query) => Promise<Result>): Promise<Result> {
    const client = (await this.#pool.connect().catch(translate)) as pg.PoolClient & Client;
    let broken = false;
    const send = (...[text, values, options]: Statement) => {
      const name = options?.prepare && client.ownsSession ? nameOf(text) : undefined;
      client.joinWrites();
      const answer = client
        .query({ name, text, values, query_timeout: this.queryTimeoutMs } as pg.QueryConfig)
        .catch((error) => {
          broken ||= !(error instanceof pg.DatabaseError) || error.severity !== "ERROR";
          return translate(error);
        });
      // It may fail while an earlier answer is still awaited.
      answer.catch(() => {});
      return answer;
    };
    let unheard: Promise<unknown>;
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
      if (client.ownsSession === undefined) {
        const ownsSession = (await send("select pg_backend_pid() as pid")).rows[0].pid === client.processID;
        if (ownsSession) await send(setAll("session"));
        client.ownsSession = ownsSession;
      }
      unheard = send(client.ownsSession ? begin : begin.replace(";", `;${SET_LOCALLY}`));
      return await work(query);
    } catch (error) {
      if (!broken) await send("rollback").catch(() => {});
      throw error;
    } finally {
      client.release(broken);
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}

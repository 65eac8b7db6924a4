import { Socket } from "node:net";
import pg from "pg";
import { setDeadline } from "../core/deadline.js";
import { type Host, NO_TLS } from "./url.js";

const GOODBYE_MS = 1000;
const REFUSED_BY_RULES = "28000";

const types = new pg.TypeOverrides();
// Every bigint here is a time, a count or an id, all far below 2^53.
types.setTypeParser(pg.types.builtins.INT8, Number);

/** One connection. The driver is given a socket of ours, which can be corked, and cut when the other end is silent. */
export class Client {
  /** When the database last answered, by `performance.now()`. */
  heardAt = performance.now();
  readonly closed: Promise<unknown>;
  readonly #socket = new Socket();
  readonly #driver: pg.Client;
  #isOpen = true;

  private constructor(url: string, ssl: pg.ClientConfig["ssl"]) {
    this.#driver = new pg.Client({
      connectionString: url,
      ssl,
      stream: () => this.#socket,
      types,
      pipeline: true,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      fallback_application_name: "inturn",
    });
    this.#driver.on("error", () => this.destroy());
    this.closed = new Promise((resolve) => this.#socket.once("close", resolve));
  }

  /** Connects to a host, unless it is a standby or, with `mustBeWritable`, takes no writes for another reason. */
  static async connect(host: Host, mustBeWritable: boolean): Promise<Client> {
    const open = (ssl?: pg.ClientConfig["ssl"]) => new Client(host.url, ssl).#open(host, mustBeWritable);
    if (!host.prefersTls) return open();
    return open({ rejectUnauthorized: false }).catch((error: NodeJS.ErrnoException) => {
      if (NO_TLS.test(error.message) || error.code?.startsWith("ERR_SSL")) return open(false);
      // pg_hba.conf may admit this role only without TLS.
      if (error.code === REFUSED_BY_RULES) return open(false).catch(() => Promise.reject(error));
      throw error;
    });
  }

  async #open({ connectTimeoutMs }: Host, mustBeWritable: boolean): Promise<Client> {
    let timedOut: Error | undefined;
    const callOff = setDeadline(connectTimeoutMs, () => {
      timedOut = new Error(`The database did not answer within ${connectTimeoutMs / 1000} s (connect_timeout).`);
      this.destroy();
    });
    try {
      await this.#driver.connect();
      const { rows } = await this.#driver.query(
        "select pg_is_in_recovery() as is_standby, current_setting('transaction_read_only')::boolean as is_read_only",
      );
      if (rows[0].is_standby || (mustBeWritable && rows[0].is_read_only))
        throw new Error("The database is a standby, or is read-only. Inturn needs the primary.");
      this.heardAt = performance.now();
      return this;
    } catch (error) {
      this.destroy();
      throw timedOut ?? error;
    } finally {
      callOff();
    }
  }

  get isOpen(): boolean {
    return this.#isOpen && !this.#socket.destroyed;
  }

  /** Statements that are sent one after the other leave together, and wake the database once. */
  async query(statement: pg.QueryConfig): Promise<pg.QueryResult> {
    if (this.#socket.writableCorked === 0) {
      this.#socket.cork();
      process.nextTick(() => this.#socket.uncork());
    }
    const result = await this.#driver.query(statement);
    this.heardAt = performance.now();
    return result;
  }

  /** Fails the statements that await an answer. */
  destroy(): void {
    this.#isOpen = false;
    this.#socket.destroy();
  }

  /** The driver's `end` waits for the database to close its side, which one that has gone silent never does. */
  async end(): Promise<void> {
    this.#isOpen = false;
    const callOff = setDeadline(GOODBYE_MS, () => this.destroy());
    void this.#driver.end();
    await this.closed;
    callOff();
  }
}

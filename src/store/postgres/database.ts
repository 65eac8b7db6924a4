import { Client } from "./client.js";
import { StoredPlans } from "./stored-plans.js";
import { explainFailure, type Host, hostsOf } from "./url.js";

/** Where the database is, and every connection that this process has to it, whichever pool holds it. */
export class Database {
  /** The lease that transactions are marked with, once this server has one. */
  lease: string | undefined;
  readonly plans = new StoredPlans();
  /** The host that answered last comes first. */
  #hosts: Host[];
  /** Each open connection, with a number that is never given out again. */
  readonly #clients = new Map<Client, number>();
  #lastNumber = 0;
  #isClosed = false;

  constructor(url: string) {
    this.#hosts = hostsOf(url);
  }

  async connect(): Promise<Client> {
    const client = await this.#connectToPrimary();
    if (this.#isClosed) {
      await client.end();
      throw new Error("The store is closed.");
    }
    this.#clients.set(client, ++this.#lastNumber);
    void client.closed.then(() => this.#clients.delete(client));
    return client;
  }

  async #connectToPrimary(): Promise<Client> {
    const hosts = this.#hosts;
    const failures = new Set<string>();
    for (const host of hosts) {
      try {
        const client = await Client.connect(host, hosts.length > 1);
        this.#hosts = [host, ...hosts.filter((other) => other !== host)];
        return client;
      } catch (error) {
        failures.add(explainFailure(error as Error));
      }
    }
    throw new Error([...failures].join("; "));
  }

  /** The `application_name` of a transaction on this connection. `endStuckTransactions` reads it. */
  markOf(client: Client): string {
    return this.lease ? `inturn ${this.lease} ${this.#clients.get(client)}` : "inturn";
  }

  /** A connection is closed for good if its number is at most `last` and not among `open`. */
  connectionNumbers(): { open: number[]; last: number } {
    return { open: [...this.#clients.values()], last: this.#lastNumber };
  }

  /** Connections go silent together, as at a failover. Finding that out for each in turn would fail a call for each. */
  dropSilentSince(time: number): void {
    for (const client of this.#clients.keys()) if (client.heardAt <= time) client.destroy();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#clients.keys()].map((client) => client.end()));
  }
}

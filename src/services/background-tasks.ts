import { Repeater } from "../store/core/repeater.js";
import type { Store } from "../store/store.js";

const LOOK_EVERY_MS = 1000;

/** Runs background work in bounded steps: jobs, retention, and SQL publishes. Other calls get in between the steps. */
export class BackgroundTasks {
  readonly #tasks: Repeater;
  readonly #outbox: Repeater;
  readonly #orgsWithOutbox = new Set<number>();

  constructor(
    private readonly store: Store,
    private readonly onMailDue: () => void,
    onError: (error: unknown) => void,
  ) {
    this.#tasks = new Repeater(LOOK_EVERY_MS, () => this.#runDueTasks(), onError);
    this.#outbox = new Repeater(LOOK_EVERY_MS, () => this.#drainOutboxes(), onError);
    this.#tasks.runSoon();
  }

  lookNow(): void {
    this.#tasks.runSoon();
  }

  drain(orgIds: number[]): void {
    for (const orgId of orgIds) this.#orgsWithOutbox.add(orgId);
    this.#outbox.runSoon();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#tasks.stop(), this.#outbox.stop()]);
  }

  async #runDueTasks(): Promise<void> {
    const { due, mail } = await this.store.run("findDueTasks");
    if (mail) this.onMailDue();
    const failures: unknown[] = [];
    for (const task of due) {
      // One task that keeps failing must not starve the others.
      const hasMore = await this.store.run(task).catch((error) => void failures.push(error));
      if (hasMore) this.#tasks.runSoon();
    }
    if (failures.length > 0) throw failures[0];
  }

  async #drainOutboxes(): Promise<void> {
    for (const orgId of [...this.#orgsWithOutbox]) {
      this.#orgsWithOutbox.delete(orgId);
      if (!(await this.store.run("drainOutbox", orgId))) this.drain([orgId]);
    }
  }
}

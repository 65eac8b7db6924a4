import type { DueTask } from "../store/background/tasks.js";
import { Repeater } from "../store/core/repeater.js";
import type { Store } from "../store/store.js";

const LOOK_EVERY_MS = 1000;

/**
 * Keeps background work going: jobs, retention, large fan-outs and SQL publishes. Each task of each org asks for one
 * step after another, and the store's scheduler decides whose turn it is.
 */
export class BackgroundTasks {
  readonly #finder: Repeater;
  /** `again` is set when there is news for a task while it is in a step. */
  readonly #running = new Map<string, { again: boolean; ended?: Promise<void> }>();
  #stopped = false;

  constructor(
    private readonly store: Store,
    private readonly onMailDue: () => void,
    private readonly onError: (error: unknown) => void,
  ) {
    const find = async () => {
      for (const task of await store.run("findDueTasks")) this.#start(task);
    };
    this.#finder = new Repeater(LOOK_EVERY_MS, find, onError);
    this.#finder.runSoon();
  }

  lookNow(): void {
    this.#finder.runSoon();
  }

  catchUp(orgIds: number[]): void {
    for (const orgId of orgIds) this.#start({ name: "catchUp", orgId });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([this.#finder.stop(), ...[...this.#running.values()].map((task) => task.ended)]);
  }

  #start({ name, orgId }: DueTask): void {
    if (name === "mail") return this.onMailDue();
    const key = `${name} ${orgId}`;
    const task = this.#running.get(key) ?? { again: true };
    task.again = true;
    if (task.ended || this.#stopped) return;
    const step = () => (orgId === null ? this.store.run(name) : this.store.run(name, { orgId }));
    const run = async () => {
      while (task.again && !this.#stopped) {
        task.again = false;
        // A task that fails is found again at the next look.
        if (await step().catch(this.onError)) task.again = true;
      }
      this.#running.delete(key);
    };
    this.#running.set(key, task);
    task.ended = run();
  }
}

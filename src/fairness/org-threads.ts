import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { FairPool } from "./fair-pool.js";

const MOST_THREADS = 4;
const IDLE_MS = 10_000;

/**
 * Threads for computing that would hold up other orgs. An org's jobs run one after another, so it holds one thread at
 * most. Threads start when they are needed, and end when they are idle. The script answers each message with one.
 */
export class OrgThreads<Job, Result> {
  readonly #room = new FairPool(MOST_THREADS);
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  readonly #lastOf = new Map<number, Promise<unknown>>();

  constructor(private readonly script: URL) {}

  /** `take` gives the job when its turn has come, or throws if that is too late. */
  run(orgId: number, take: () => Job): Promise<Result> {
    const turn = async () => {
      await this.#room.acquire(orgId, 1);
      try {
        return await this.#post(take());
      } finally {
        this.#room.release(orgId, 1);
        if (this.#lastOf.get(orgId) === result) this.#lastOf.delete(orgId);
      }
    };
    const result: Promise<Result> = this.#lastOf.get(orgId)?.then(turn, turn) ?? turn();
    this.#lastOf.set(orgId, result);
    return result;
  }

  async #post(job: Job): Promise<Result> {
    const [worker = this.#start()] = this.#idle.keys();
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    worker.ref();
    worker.postMessage(job);
    const [result] = await once(worker, "message");
    worker.unref();
    this.#idle.set(worker, setTimeout(() => this.#idle.delete(worker) && worker.terminate(), IDLE_MS).unref());
    return result;
  }

  #start(): Worker {
    // Under a low ceiling V8 collects garbage sooner. No job within the limits comes near it.
    return new Worker(this.script, { resourceLimits: { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 256 } });
  }
}

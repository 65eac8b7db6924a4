import { Worker } from "node:worker_threads";
import { Problem } from "../../protocol/problem.js";
import { storeUnavailable } from "../core/errors.js";
import type { Committed } from "../operations.js";
import type { Reply, Request, WorkerSetup } from "./messages.js";

/** Sends requests to a worker thread, which starts at the first one, and again if it has died. */
export class WorkerClient {
  readonly #waiting: ((reply: Reply) => void)[] = [];
  #worker: Worker | undefined;

  constructor(private readonly setup: WorkerSetup) {}

  async send(request: Request): Promise<Committed | undefined> {
    this.#worker ??= this.#start();
    this.#worker.postMessage(request);
    const reply = await new Promise<Reply>((resolve) => this.#waiting.push(resolve));
    if ("committed" in reply) return reply.committed;
    if ("problem" in reply) throw Problem.from(reply.problem);
    throw reply.unavailable ? storeUnavailable(reply.error) : reply.error;
  }

  /** Ends the thread, once it has answered all that it was sent. */
  async close(): Promise<void> {
    const worker = this.#worker;
    if (!worker) return;
    const closed = this.send({ name: "close", now: 0 }).catch(() => {});
    this.#worker = undefined;
    await closed;
    await worker.terminate();
  }

  #start(): Worker {
    const worker = new Worker(new URL("./worker.js", import.meta.url), {
      workerData: this.setup,
      // Left alone, each thread's heap for new objects grows to 48 MB.
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    worker.on("message", (reply: Reply) => this.#waiting.shift()?.(reply));
    worker.on("error", (error) => {
      this.#worker = undefined;
      for (const resolve of this.#waiting.splice(0)) resolve({ error, unavailable: true });
    });
    return worker;
  }
}

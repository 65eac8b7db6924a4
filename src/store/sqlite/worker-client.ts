import { Worker } from "node:worker_threads";
import { Problem } from "../../protocol/problem.js";
import { storeUnavailable } from "../core/errors.js";
import type { Changes } from "../core/transaction.js";
import { type Answer, gatherMessages, type Reply, type Request, type Task, type WorkerSetup } from "./messages.js";

/** Sends tasks to a worker thread, which starts at the first one, and again if it has died. */
export class WorkerClient {
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #lastId = 0;
  #thread: { worker: Worker; post(request: Request): void } | undefined;

  constructor(
    private readonly setup: WorkerSetup,
    private readonly onCommit: (changes: Changes) => void,
  ) {}

  async send(task: Task, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    this.#thread ??= this.#start();
    const { post } = this.#thread;
    const id = ++this.#lastId;
    post({ id, task, isDroppable: signal !== undefined });
    signal?.addEventListener("abort", () => this.#waiting.has(id) && post({ drop: id }));
    const answer = await new Promise<Answer>((resolve) => this.#waiting.set(id, resolve));
    if ("result" in answer) return answer.result;
    signal?.throwIfAborted();
    if ("problem" in answer) throw Problem.from(answer.problem);
    throw answer.unavailable ? storeUnavailable(answer.error) : answer.error;
  }

  /** Ends the thread, once it has answered or refused all that it was sent. */
  async close(): Promise<void> {
    const worker = this.#thread?.worker;
    if (!worker) return;
    await this.send({ name: "close", now: 0 }).catch(() => {});
    this.#thread = undefined;
    await worker.terminate();
    this.#refuseWaiting(new Error("The store is closed."));
  }

  #receive(reply: Reply): void {
    if ("changes" in reply) return this.onCommit(reply.changes);
    this.#waiting.get(reply.id)?.(reply.answer);
    this.#waiting.delete(reply.id);
  }

  #refuseWaiting(error: Error): void {
    for (const id of this.#waiting.keys()) this.#receive({ id, answer: { error, unavailable: true } });
  }

  #start() {
    const worker = new Worker(new URL("./worker.js", import.meta.url), {
      workerData: this.setup,
      // Left alone, each thread's heap for new objects grows to 48 MB.
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    worker.on("message", (replies: Reply[]) => {
      for (const reply of replies) this.#receive(reply);
    });
    worker.on("error", (error) => {
      this.#thread = undefined;
      this.#refuseWaiting(error);
    });
    return { worker, post: gatherMessages<Request>((requests) => worker.postMessage(requests)) };
  }
}

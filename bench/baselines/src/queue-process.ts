import { fork } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { serve } from "./front.js";
import { gather } from "./gather.js";
import { type Job, register, type Webhook } from "./sender.js";

/** A queue's users would tune it for their own traffic, so each scenario says what to tune for. */
export const goal = (process.env.BASELINE_GOAL ?? "throughput") as "throughput" | "latency" | "slow-receivers";

// In trials a worker in its own process, and so on its own core, mostly gave more throughput, and no better latency.
const separateWorker = goal !== "latency";

export interface Queue {
  /** Gives the queue's bulk insert. */
  openProducer(): Promise<(jobs: Job[]) => Promise<unknown>>;
  startWorker(): Promise<unknown>;
}

/** Runs a queue's front and worker. A separate worker is this same program, forked. */
export async function runQueue({ openProducer, startWorker }: Queue) {
  if (process.send) {
    await startWorker();
    process.on("disconnect", () => process.exit());
    process.on("message", (webhook: Webhook) => {
      register(webhook);
      process.send?.(webhook.id);
    });
    process.send("ready");
    return;
  }

  const enqueue = gather(await openProducer());
  if (!separateWorker) {
    await startWorker();
    return serve({ enqueue, register });
  }
  const worker = fork(process.argv[1] ?? "").on("exit", () => process.exit(1));
  await once(worker, "message");
  const registered = new EventEmitter().setMaxListeners(0);
  worker.on("message", (id: string) => registered.emit(id));
  await serve({
    enqueue,
    register(webhook) {
      worker.send(webhook);
      return once(registered, webhook.id);
    },
  });
}

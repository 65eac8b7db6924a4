// Settings were chosen by trials on two cores. Besides those noted below, ioredis's auto-pipelining gained nothing
// once publishes were gathered, and addBulk pipelines by itself.
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { goal, runQueue } from "./queue-process.js";
import { deliver, type Job } from "./sender.js";

const QUEUE = "deliveries";
// At a fast receiver 50 did as well as 200 or better. At a slow one it caps the rate, and 1,000 did worse than 300.
const concurrency = goal === "slow-receivers" ? 300 : 50;

const connect = () =>
  new Redis({ host: "127.0.0.1", port: Number(process.env.REDIS_PORT), maxRetriesPerRequest: null });

await runQueue({
  async openProducer() {
    const queue = new Queue<Job>(QUEUE, {
      connection: connect(),
      // Finished jobs are dropped, which is cheapest, though it leaves no delivery log.
      defaultJobOptions: { attempts: 9, backoff: { type: "exponential", delay: 60_000 }, removeOnComplete: true },
    });
    await queue.waitUntilReady();
    return (jobs) => queue.addBulk(jobs.map((data) => ({ name: "deliver", data })));
  },
  startWorker: () =>
    new Worker<Job>(QUEUE, ({ data }) => deliver(data), { connection: connect(), concurrency }).waitUntilReady(),
});

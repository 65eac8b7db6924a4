// Settings start from graphile-worker's page on performance, and were checked by trials on two cores. A refetch delay,
// 100 jobs at once and a local queue of 2,000 gained nothing at a fast receiver. Version 0.18 needs Node.js 22.
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { goal, runQueue } from "./queue-process.js";
import { deliver, type Job } from "./sender.js";

// The statement behind addJobs(), but prepared, and without the jobs coming back only to be parsed and dropped.
const ADD_JOBS = {
  name: "add-jobs",
  text: `select count(*) from graphile_worker.add_jobs(
    array(select json_populate_recordset(null::graphile_worker.job_spec, $1::json)))`,
};

// At a slow receiver the number of jobs at once caps the rate.
const concurrentJobs = goal === "slow-receivers" ? 1000 : 24;
// Deleting finished jobs in batches spares the database. Rarer deletes also keep clear of the tail of the latency.
const batchDelay = goal === "latency" ? 1000 : 100;

const common = {
  connectionString: process.env.INTURN_DATABASE_URL,
  // The default logger prints a line for every job.
  logger: new Logger(() => (level, message) => {
    if (level === "error") console.error(message);
  }),
};

await runQueue({
  async openProducer() {
    const utils = await makeWorkerUtils({ preset: { worker: common } });
    await utils.migrate();
    return (jobs) => {
      const specs = jobs.map((payload) => ({ identifier: "deliver", payload, max_attempts: 9 }));
      return utils.withPgClient((client) => client.query({ ...ADD_JOBS, values: [JSON.stringify(specs)] }));
    };
  },
  startWorker: () =>
    run({
      noHandleSignals: true,
      crontab: "",
      taskList: { deliver: (payload) => deliver(payload as Job) },
      preset: {
        worker: {
          ...common,
          concurrentJobs,
          // With fetches and completions both batched, the worker needs few connections however many jobs it runs.
          maxPoolSize: 10,
          localQueue: { size: Math.max(500, concurrentJobs + 1) },
          completeJobBatchDelay: batchDelay,
          failJobBatchDelay: batchDelay,
        },
      },
    }),
});

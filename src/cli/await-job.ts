import { setTimeout } from "node:timers/promises";
import type { Job } from "../client/index.js";
import { clearProgress, showProgress } from "./progress.js";

const POLL_MS = 200;

/** Shows a job's progress until it is done. The server carries on with it if this process ends first. */
export async function awaitJob(started: Job, read: (id: string) => Promise<Job>): Promise<Job> {
  let job = started;
  try {
    while (job.status === "running") {
      showProgress(`${job.processed} so far`, job.progress);
      await setTimeout(POLL_MS);
      job = await read(job.id);
    }
    if (job.status === "failed")
      throw new Error(`The job ${job.id} failed after ${job.processed}. The server's log says why.`);
    return job;
  } finally {
    clearProgress();
  }
}

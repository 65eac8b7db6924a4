import { setTimeout } from "node:timers/promises";
import type { Job } from "../client/index.js";
import { clearProgress, showProgress } from "./progress.js";

const POLL_MS = 200;

/** Shows a job's progress until it is done. The server carries on with it if this process ends first. */
export async function awaitJob(started: Job, read: (id: string) => Promise<Job>): Promise<Job> {
  let job = started;
  try {
    while (job.status !== "done") {
      showProgress(`${job.processed} so far`, job.progress);
      await setTimeout(POLL_MS);
      job = await read(job.id);
    }
    return job;
  } finally {
    clearProgress();
  }
}

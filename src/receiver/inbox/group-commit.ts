import type { Database, Transaction } from "better-sqlite3";

interface Job {
  run(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Runs the jobs that arrive before `schedule` fires in one transaction. A job that throws fails alone. */
export class GroupCommit {
  private jobs: Job[] = [];
  private begun = false;
  private readonly runAll: Transaction<(jobs: Job[]) => unknown[]>;

  constructor(
    private readonly db: Database,
    private readonly synchronous: "full" | "normal",
    private readonly schedule: (flush: () => void) => void,
  ) {
    this.runAll = db.transaction((jobs: Job[]) => {
      this.begun = true;
      return jobs.map((job) => job.run());
    });
  }

  add<T>(run: () => T): Promise<T> {
    if (this.jobs.length === 0) this.schedule(() => this.flush());
    return new Promise((resolve, reject) => this.jobs.push({ run, resolve, reject }));
  }

  flush(): void {
    const { jobs } = this;
    this.jobs = [];
    if (jobs.length > 0) this.commit(jobs);
  }

  private commit(jobs: Job[]): void {
    this.begun = false;
    try {
      this.db.exec(`pragma synchronous = ${this.synchronous}`);
      const results = this.runAll.immediate(jobs);
      for (const [index, job] of jobs.entries()) job.resolve(results[index]);
    } catch (error) {
      // If the lock was not to be had, each job alone would only wait for it again.
      if (this.begun && jobs.length > 1) for (const job of jobs) this.commit([job]);
      else for (const job of jobs) job.reject(error);
    }
  }
}

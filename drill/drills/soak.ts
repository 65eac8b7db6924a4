import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../../bench/statistics.js";
import { residentMegabytes } from "../../bench/system/processes.js";
import type { Drill } from "../drill.js";
import { startTrial } from "../trial.js";

const MOST_GROWTH = 1.15;

const folderMegabytes = (folder: string) =>
  readdirSync(folder).reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / 2 ** 20;

/** Compares the last quarter with the second. In the first, caches and the retention window are still filling. */
function requireFlat(what: string, samples: number[]) {
  const quarters = [0, 1, 2, 3].map((at) =>
    median(samples.slice((at * samples.length) / 4, ((at + 1) * samples.length) / 4)),
  );
  const course = `${what} by quarter: ${quarters.map((size) => size.toFixed(1)).join(", ")} MB.`;
  assert(Number(quarters[3]) <= Number(quarters[1]) * MOST_GROWTH, `Not flat. ${course}`);
  return course;
}

export const soak: Drill = async (run) => {
  const seconds = run.scaled(600);
  const trial = await startTrial(run, {
    env: { INTURN_RETENTION: "20s" },
    perSecond: 120,
    withoutKeys: true,
    // One delivery in 50 fails once, and one in 200 twice.
    refuses: ({ sequence }, attempt) =>
      (attempt === 1 && sequence % 50 === 0) || (attempt === 2 && sequence % 200 === 0),
  });
  const memory: number[] = [];
  const database: number[] = [];
  const endsAt = performance.now() + seconds * 1000;
  while (performance.now() < endsAt) {
    memory.push(residentMegabytes(trial.server.child.pid as number, "now"));
    database.push(folderMegabytes(trial.server.dataDir));
    await sleep(seconds * 5);
  }
  await trial.finish();
  const courses = [requireFlat("Resident memory", memory), requireFlat("Data folder", database)];
  return `${seconds} s, ${trial.receiver.seen.refused} attempts refused. ${courses.join(" ")}`;
};

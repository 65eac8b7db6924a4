import { chmodSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Trial } from "../trial.js";
import { startProgram } from "./program.js";

const DELAY_MS = 2;
export const SLOW_DISK = `Every fsync of every contender and database server takes ${DELAY_MS} ms more, as on a cloud volume.`;

// A library that cannot be preloaded is skipped with no more than a warning.
const PROVE_SLOW = `
  const file = fs.openSync(process.argv[1], "w");
  for (const sync of [fs.fsyncSync, fs.fdatasyncSync, fs.fsyncSync, fs.fdatasyncSync]) {
    const startedAt = performance.now();
    sync(file);
    if (performance.now() - startedAt < ${DELAY_MS}) throw new Error("The disk was not slowed.");
  }`;

/** Slows the disk for every program that the trial starts from now on. */
export async function slowTheDisk(trial: Trial) {
  const folder = trial.folder();
  // PostgreSQL may run as another user.
  chmodSync(folder, 0o755);
  const library = join(folder, "slow-fsync.so");
  const source = fileURLToPath(new URL("slow-fsync.c", import.meta.url));
  await startProgram("cc", [
    "-shared",
    "-fPIC",
    `-DDELAY_MICROS=${DELAY_MS * 1000}`,
    "-o",
    library,
    source,
  ]).succeeded();
  const before = process.env.LD_PRELOAD ?? "";
  process.env.LD_PRELOAD = `${library} ${before}`;
  trial.atEnd(() => {
    process.env.LD_PRELOAD = before;
  });
  await startProgram(process.execPath, ["-e", PROVE_SLOW, join(folder, "probe")]).succeeded();
}

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Drill, type Run, Skipped, until } from "../drill.js";
import { startTrial } from "../trial.js";

function mountSmallDisk(run: Run) {
  const disk = join(run.folder, "disk");
  mkdirSync(disk);
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=96m", "tmpfs", disk]).status !== 0) {
    throw new Skipped("A tmpfs cannot be mounted here. That takes Linux, and root or `unshare -rm`.");
  }
  run.defer(() => execFileSync("umount", [disk]));
  return disk;
}

/** Leaves a little room, so that the disk fills in the middle of one of the server's writes. */
function fill(disk: string, filler: string, spareBytes: number) {
  const { bavail, bsize } = statfsSync(disk);
  try {
    writeFileSync(filler, Buffer.alloc(bavail * bsize - spareBytes));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
  }
}

export const fullDisk: Drill = async (run) => {
  const disk = mountSmallDisk(run);
  const filler = join(disk, "filler");
  const trial = await startTrial(run, { env: { INTURN_DATA_DIR: join(disk, "data") }, eventBytes: 4000 });
  const rounds = run.scaled(6);
  for (let round = 0; round < rounds; round++) {
    fill(disk, filler, round * 50_000);
    const refusals = trial.publishers.refused + 60;
    await until(
      "publishes to get 503 with Retry-After",
      () => trial.publishers.refused >= refusals,
      () => run.ledger.acknowledged,
    );
    assert(!(await trial.isReady()), "/readyz answered 200 on a full disk.");
    await trial.server.api.get("/healthz");
    await trial.server.api.get("/v1/webhook-events?limit=1");

    // An event that was acknowledged from memory alone would still be delivered, unless the server dies first.
    const crashes = round % 2 === 1;
    if (crashes) {
      run.ledger.crashes++;
      await trial.server.kill();
    }
    rmSync(filler);
    if (crashes) await trial.server.restart();
    await until("/readyz to recover", trial.isReady);
    await trial.flow(200);
  }
  await trial.finish();
  return `The disk filled ${rounds} times, with ${run.ledger.crashes} SIGKILLs while full. ${trial.publishers.refused} requests got 503.`;
};

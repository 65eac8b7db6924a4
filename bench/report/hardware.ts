import { execFileSync } from "node:child_process";
import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import { join } from "node:path";
import { findProgram } from "../../test/support/programs.js";
import { median } from "../statistics.js";
import { formatNumber } from "./markdown.js";

/** Every acknowledged publish waits for one of these, so it says more of the disk than its model does. */
function fsyncMillis(folder: string) {
  const file = openSync(join(folder, "fsync-probe"), "w");
  const times = Array.from({ length: 50 }, () => {
    const startedAt = performance.now();
    writeSync(file, Buffer.alloc(4096));
    fdatasyncSync(file);
    return performance.now() - startedAt;
  });
  closeSync(file);
  return median(times);
}

function versionOf(program: string) {
  const path = findProgram(program);
  return path ? /\d+(\.\d+)+/.exec(execFileSync(path, ["--version"], { encoding: "utf8" }))?.[0] : "not installed";
}

export function describeHardware(folder: string) {
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model}`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
    `${formatNumber(fsyncMillis(folder))} ms to append and fsync 4 KiB`,
    `load average ${formatNumber(loadavg()[0])} at the start`,
    `${type()} ${release()}`,
    `Node.js ${process.versions.node}`,
    `PostgreSQL ${versionOf("pg_ctl")}`,
    `Redis ${versionOf("redis-server")}`,
  ].join(", ");
}

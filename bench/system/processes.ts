import { readdirSync, readFileSync } from "node:fs";

// Linux reports CPU time to programs in hundredths of a second on every architecture.
const MICROS_PER_TICK = 10_000;

/** A process may end between the listing and the read. */
function readProc(pid: number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

function statOf(pid: number) {
  const text = readProc(pid, "stat");
  const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
  // User and system time, of the process and of its children that have ended.
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return { pid, parent: Number(fields[1]), ticks };
}

function withChildren(pid: number) {
  const everyPid = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return everyPid.map(statOf).filter((stat) => stat.pid === pid || stat.parent === pid);
}

/** CPU time so far of a process, its threads and its children. */
export function cpuMicros(pid: number) {
  return withChildren(pid).reduce((sum, { ticks }) => sum + ticks * MICROS_PER_TICK, 0);
}

/** Resident memory of a process and its children, in MB of 2^20 bytes. */
export function residentMegabytes(pid: number, when: "now" | "peak") {
  const line = when === "now" ? /^VmRSS:\s*(\d+)/m : /^VmHWM:\s*(\d+)/m;
  return (
    withChildren(pid).reduce((sum, stat) => sum + Number(line.exec(readProc(stat.pid, "status"))?.[1] ?? 0), 0) / 1024
  );
}

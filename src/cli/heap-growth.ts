import { PerformanceObserver } from "node:perf_hooks";
import { setFlagsFromString } from "node:v8";
import { residentBytes } from "../services/resident-memory.js";

/** The share falls by one per cent for each megabyte that the process comes closer to this. */
const TIGHT_MEGABYTES = 260;
const PERCENT = { least: 10, most: 120 };

/**
 * V8 makes a full collection once a heap has grown by a share of what is in use. Its own share, up to 300 %, wastes much
 * memory under large events, and a low one costs a small heap two collections a second. So it follows the memory in use.
 */
export function limitHeapGrowth(): void {
  const adjust = () => {
    const room = TIGHT_MEGABYTES - Math.round(residentBytes() / 2 ** 20);
    setFlagsFromString(`--heap-growing-percent=${Math.max(PERCENT.least, Math.min(PERCENT.most, room))}`);
  };
  adjust();
  new PerformanceObserver(adjust).observe({ type: "gc" });
}

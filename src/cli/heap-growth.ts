import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const GARBAGE_BYTES = 48 * 1024 * 1024;
const PERCENT = { least: 30, most: 120 };

/**
 * V8 makes a full collection once the heap has grown by a share of what is in use. Its own share, up to 300 %, wastes
 * much memory on a large heap, and a low one costs a small heap two collections a second. So the share follows the size.
 */
export function limitHeapGrowth(): void {
  const adjust = () => {
    const fitting = Math.round((100 * GARBAGE_BYTES) / getHeapStatistics().used_heap_size);
    setFlagsFromString(`--heap-growing-percent=${Math.max(PERCENT.least, Math.min(PERCENT.most, fitting))}`);
  };
  adjust();
  new PerformanceObserver(adjust).observe({ type: "gc" });
}

/** The nearest-rank percentile, with `share` from 0 to 1. */
export function percentile(values: Iterable<number>, share: number) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)] ?? Number.NaN;
}

export const median = (values: Iterable<number>) => percentile(values, 0.5);

import type { Metric } from "prom-client";

/** A histogram without labels. prom-client's own takes several microseconds for each value, which every attempt would pay twice. */
export function createDistribution({ name, help }: { name: string; help: string }, bounds: number[]) {
  const buckets = [...bounds, Number.POSITIVE_INFINITY].map((bound) => ({ bound, count: 0 }));
  let sum = 0;

  function get() {
    let total = 0;
    const values = buckets.map(({ bound, count }) => {
      total += count;
      return { metricName: `${name}_bucket`, labels: { le: Number.isFinite(bound) ? bound : "+Inf" }, value: total };
    });
    const summary = [
      { metricName: `${name}_sum`, value: sum },
      { metricName: `${name}_count`, value: total },
    ];
    return { name, help, type: "histogram", values: [...values, ...summary] };
  }

  return {
    metric: { name, get } as unknown as Metric,
    observe(value: number): void {
      sum += value;
      (buckets.find(({ bound }) => value <= bound) as { count: number }).count++;
    },
  };
}

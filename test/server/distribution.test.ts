import { Histogram, Registry } from "prom-client";
import { expect, test } from "vitest";
import { createDistribution } from "#dist/services/distribution";

test("a distribution is written as prom-client writes its own histogram", async () => {
  const [ours, theirs] = [new Registry(), new Registry()];
  const [named, buckets] = [{ name: "waits", help: "Waits." }, [0.005, 1, 60]];
  const distribution = createDistribution(named, buckets);
  ours.registerMetric(distribution.metric);
  const histogram = new Histogram({ ...named, buckets, registers: [theirs] });
  for (const value of [0, 0.005, 0.0051, 1, 59, 61, 1e9]) {
    expect(await ours.metrics()).toBe(await theirs.metrics());
    distribution.observe(value);
    histogram.observe(value);
  }
  expect(await ours.metrics()).toBe(await theirs.metrics());
});

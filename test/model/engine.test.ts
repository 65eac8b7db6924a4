import fc from "fast-check";
import { describe, test } from "vitest";
import { shareEngine } from "../delivery/engine-support.js";
import { STORES } from "../support/test-server.js";
import { Run } from "./run.js";

// For a longer or another search: MODEL_RUNS=100 MODEL_SEED=7 npx vitest run test/model
const numRuns = Number(process.env.MODEL_RUNS ?? 2);
const seed = Number(process.env.MODEL_SEED ?? 1);

const ORDERINGS = ["strict", "per_object", "none"];
const pick = fc.nat(20);
const objects = fc.array(fc.constantFrom("a", "b", "c", undefined), { minLength: 1, maxLength: 5 });

/** A method of `Run` with its arguments. */
const step = (weight: number, name: keyof Run, ...values: fc.Arbitrary<unknown>[]) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(name), ...values),
});
const steps = fc.oneof(
  step(16, "publish", objects),
  step(24, "answer", pick, fc.constantFrom(200, 204, 204, 204, 500, 500, 302, 429)),
  step(2, "answer", pick, fc.constant(410)),
  step(8, "outage", fc.integer({ min: 4, max: 24 })),
  step(8, "wait", fc.constantFrom(1000, 9000, 13_000, 25_000)),
  step(3, "pause"),
  step(1, "disable"),
  step(10, "resume", fc.constant(false)),
  step(2, "resume", fc.constant(true)),
  step(3, "rotate", fc.constantFrom(0, 0.005, 24)),
  step(2, "move"),
  step(3, "reorder", fc.constantFrom(...ORDERINGS)),
  step(6, "act", fc.constant("redeliver"), pick),
  step(6, "act", fc.constant("skip"), pick),
  step(4, "replay", fc.constantFrom("exhausted", "skipped", "succeeded", "all")),
  step(1, "expire"),
  step(1, "restart"),
);

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);

  test.each(ORDERINGS)(
    "starting in ordering %s, the engine does what the model does",
    async (ordering) => {
      const property = fc.asyncProperty(fc.array(steps, { minLength: 40, maxLength: 50 }), async (plan) => {
        const run = await Run.start(engine, ordering);
        try {
          for (const [at, [name, ...values]] of plan.entries()) {
            try {
              await (run[name] as (...values: unknown[]) => unknown)(...values);
              await run.check();
            } catch (error) {
              (error as Error).message = `At step ${at}, ${name}: ${(error as Error).message}`;
              throw error;
            }
          }
          await run.drain();
        } finally {
          await run.end();
        }
      });
      // Jitter is not seeded, so a shrunk plan might not fail again. The report names the step instead.
      const ownSeed = seed * 100 + STORES.indexOf(store) * 10 + ORDERINGS.indexOf(ordering);
      await fc.assert(property, { seed: ownSeed, numRuns, endOnFailure: true, unbiased: true });
    },
    numRuns * 60_000,
  );
});

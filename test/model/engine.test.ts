import fc from "fast-check";
import { describe, test } from "vitest";
import { shareEngine } from "../delivery/engine-support.js";
import { STORES } from "../support/test-server.js";
import { OBJECTS, Run } from "./run.js";

// For a longer or another search: MODEL_RUNS=100 MODEL_SEED=7 npx vitest run test/model
const numRuns = Number(process.env.MODEL_RUNS ?? 3);
const seed = Number(process.env.MODEL_SEED ?? 1);

const ORDERINGS = ["strict", "per_object", "none"];
const pick = fc.nat(20);
const objects = fc.array(fc.constantFrom(...OBJECTS), { minLength: 1, maxLength: 8 });
const batch = fc.constantFrom(undefined, undefined, 1, 2, 4);

/** Which webhook, and a method of `Run` with its arguments. */
const step = (weight: number, name: keyof Run, ...values: fc.Arbitrary<unknown>[]) => ({
  weight,
  arbitrary: fc.tuple(fc.nat(2), fc.constant(name), ...values),
});
const steps = fc.oneof(
  step(12, "publish", objects),
  step(24, "answer", pick, fc.constantFrom(200, 204, 204, 204, 500, 500, 302, 413, 429)),
  step(2, "answer", pick, fc.constant(410)),
  step(5, "outage", fc.integer({ min: 4, max: 24 })),
  step(6, "wait", fc.constantFrom(1000, 9000, 13_000, 25_000)),
  step(3, "pause"),
  step(1, "disable"),
  step(8, "resume", fc.constant(false)),
  step(2, "resume", fc.constant(true)),
  step(3, "rotate", fc.constantFrom(0, 0.005, 24)),
  step(2, "move"),
  step(1, "rebatch", batch),
  step(4, "overtake", pick),
  step(5, "reorder", fc.constantFrom(...ORDERINGS)),
  step(6, "act", fc.constant("redeliver"), pick),
  step(3, "act", fc.constant("skip"), pick),
  step(4, "replay", fc.constantFrom("exhausted", "skipped", "succeeded", "all")),
  step(1, "expire"),
  step(1, "restart"),
);

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);

  test.each(ORDERINGS)(
    "with an org that starts in ordering %s, the engine does what the model does",
    async (ordering) => {
      const setUps = fc.tuple(
        fc.record({ ordering: fc.constant(ordering), batch: fc.integer({ min: 2, max: 4 }) }),
        fc.constant({ ordering, batch: undefined }),
        fc.record({ ordering: fc.constantFrom(...ORDERINGS), batch }),
      );
      const plans = fc.array(steps, { minLength: 90, maxLength: 100 });
      const property = fc.asyncProperty(setUps, plans, async (webhooks, plan) => {
        const runs = await Run.start(engine, webhooks);
        try {
          for (const [at, [which, name, ...values]] of plan.entries()) {
            const run = runs[which]!;
            try {
              await (run[name] as (...values: unknown[]) => unknown)(...values);
              await run.check();
            } catch (error) {
              (error as Error).message = `At step ${at}, ${name} of webhook ${which}: ${(error as Error).message}`;
              throw error;
            }
          }
          for (const run of runs) await run.drain();
        } finally {
          for (const run of runs) await run.end();
        }
      });
      // Jitter is not seeded, so a shrunk plan might not fail again. The report names the step instead.
      const ownSeed = seed * 100 + STORES.indexOf(store) * 10 + ORDERINGS.indexOf(ordering);
      await fc.assert(property, { seed: ownSeed, numRuns, endOnFailure: true, unbiased: true });
    },
    numRuns * 60_000,
  );
});

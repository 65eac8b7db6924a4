import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ReconcileSchedule } from "#dist/receiver/feed/reconcile-schedule";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function schedule(failures = 0) {
  const start = Date.now();
  const runs: number[] = [];
  const closing = new AbortController();
  const reconcile = async () => {
    if (runs.push(Math.round((Date.now() - start) / 1000)) <= failures) throw new Error("down");
  };
  return { runs, closing, plan: new ReconcileSchedule(reconcile, () => {}, closing.signal) };
}
const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);

test("runs at start and hourly, until closed", async () => {
  const { runs, closing } = schedule();
  await pass(7300);
  closing.abort();
  await pass(7300);
  expect(runs).toEqual([0, 3600, 7200]);
});

test("backs off after failures, up to a minute", async () => {
  const { runs } = schedule(8);
  await pass(1000);
  expect(runs).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
});

test("a gap runs it at once; more gaps within the minute run it once, at the minute's end", async () => {
  const { runs, plan } = schedule();
  for (const sequence of [1, 2, 2, 1, 3, 6, 4, 9, 1_000_000, 1_000_001]) {
    await pass(1);
    plan.sawSequence(sequence);
  }
  await pass(600);
  expect(runs).toEqual([0, 6, 66]);
});

test("a first sequence above 1 is looked into without using up the minute", async () => {
  const { runs, plan } = schedule();
  for (const sequence of [1042, 1045]) {
    await pass(5);
    plan.sawSequence(sequence);
  }
  await pass(600);
  expect(runs).toEqual([0, 5, 10]);
});

import { expect, test } from "vitest";
import { mayFollowNotice, nextStep } from "../../dist/rules/retry-policy.js";

const NOW = 1_000_000;
const SCHEDULE = [10_000, 200_000];
const ACTIVE = { status: "active", status_reason: null, status_since: 0 };
const WELL = { ...ACTIVE, failures: 0, failing_since: null, probe_at: null };

function judge({ kind = "failed", retryAfterMs = undefined, random = 0.5, health = {}, ...situation }) {
  return nextStep(
    {
      health: { ...WELL, ...health },
      ordering: "strict",
      schedule: SCHEDULE,
      tries: 0,
      batchSize: 1,
      counts: true,
      ...situation,
    },
    { result: { kind, retryAfterMs }, endedAt: NOW, random },
  );
}
const retryIn = (ms: number, tries = 1) => ({ status: "retrying", tries, nextAttemptAt: NOW + ms });
const failing = (failures: number, forMs = 0) => ({ failures, failing_since: NOW - forMs });
const UNCHANGED = { status: "unchanged" };
const PAUSED = { status: "paused", status_reason: "too_many_failures", status_since: NOW };
const parallel = (failures: number, forMs: number) => ({ ordering: "none", health: failing(failures, forMs) });

test.each([
  ["a first failure waits the first pause", {}, retryIn(10_000)],
  ["a second waits the second", { tries: 1 }, retryIn(200_000, 2)],
  ["the last exhausts", { tries: 2 }, { status: "exhausted" }],
  ["an empty schedule allows one attempt", { schedule: [] }, { status: "exhausted" }],
  ["jitter takes off a fifth at most", { random: 0 }, retryIn(8000)],
  ["jitter adds a fifth at most", { random: 1 }, retryIn(12_000)],
  ["jitter never undercuts the wait that was asked for", { random: 0, retryAfterMs: 9000 }, retryIn(9000)],
  ["a shorter wait than the schedule's is ignored", { retryAfterMs: 1 }, retryIn(10_000)],
  ["too large is a failure for one delivery", { kind: "too_large" }, retryIn(10_000)],
  ["but not for several", { kind: "too_large", batchSize: 2 }, UNCHANGED],
  ["a batch uses a retry of its first", { batchSize: 2 }, retryIn(10_000)],
  ["and never exhausts it", { batchSize: 2, schedule: [] }, retryIn(0)],
  ["gone uses no retry", { kind: "gone" }, UNCHANGED],
  ["a probe uses no retry, and never exhausts", { ...parallel(10, 0), tries: 2 }, retryIn(200_000, 2)],
  ["strict order has no probes", { health: failing(10), tries: 2 }, { status: "exhausted" }],
  ["delivered succeeds", { kind: "delivered", tries: 2 }, { status: "succeeded" }],
])("the delivery: %s", (_, given, delivery) => {
  expect(judge(given).delivery).toEqual(delivery);
});

test.each([
  ["a first failure starts the count", {}, failing(1), []],
  ["the third gives notice", { health: failing(2, 5) }, failing(3, 5), ["failing"]],
  ["the ninth does not", { health: failing(8) }, failing(9), []],
  ["the tenth pauses strict order", { health: failing(9) }, { ...failing(10), ...PAUSED }, ["paused"]],
  ["exhaustion gives notice", { tries: 2 }, failing(1), ["delivery_exhausted"]],
  [
    "a paused one stays as it was",
    { health: { ...failing(10), status: "paused" } },
    { ...failing(11), status: "paused" },
    [],
  ],
  ["the tenth starts probing in parallel", parallel(9, 0), { ...failing(10), probe_at: NOW + 1000 }, []],
  ["probes slow with the outage", parallel(10, 20_000), { ...failing(11, 20_000), probe_at: NOW + 5000 }, []],
  ["up to the first pause", parallel(10, 200_000), { ...failing(11, 200_000), probe_at: NOW + 10_000 }, []],
  ["or as asked", { ...parallel(10, 0), retryAfterMs: 70_000 }, { ...failing(11), probe_at: NOW + 70_000 }, []],
  ["probing ends after a whole schedule", parallel(10, 210_000), { ...failing(11, 210_000), ...PAUSED }, ["paused"]],
  ["a success clears it all", { kind: "delivered", health: { ...failing(3), probe_at: 1 } }, {}, ["recovered"]],
  ["silently, if no notice was given", { kind: "delivered", health: failing(2) }, {}, []],
  ["too large a batch is no failure", { kind: "too_large", batchSize: 2 }, {}, []],
  ["a failed redelivery changes nothing", { counts: false, health: failing(9) }, failing(9), []],
  [
    "gone disables, even then",
    { kind: "gone", counts: false },
    { status: "disabled", status_reason: "gone", status_since: NOW },
    ["disabled"],
  ],
  ["but only once", { kind: "gone", health: { status: "disabled" } }, { status: "disabled" }, []],
])("the webhook: %s", (_, given, health, notices) => {
  expect(judge(given).health).toEqual({ ...WELL, ...health });
  expect(judge(given).notices).toEqual(notices.map((name) => `webhook.${name}`));
});

test("a notice may cause only those that stop the webhook", () => {
  const all = ["failing", "recovered", "delivery_exhausted", "paused", "disabled"].map((name) => `webhook.${name}`);
  expect(all.filter(mayFollowNotice)).toEqual(["webhook.paused", "webhook.disabled"]);
});

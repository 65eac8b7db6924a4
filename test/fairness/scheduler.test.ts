import { expect, test } from "vitest";
import { OrgsNotReady } from "#dist/store/core/errors";
import { noChanges } from "#dist/store/core/transaction";
import { Scheduler } from "#dist/store/scheduling/scheduler";
import { range } from "../delivery/engine-support.js";

/** A scheduler whose steps do what `onStep` says, and are noted if they do not throw. */
function schedule(onStep: (step) => unknown = () => {}) {
  const committed: string[][] = [];
  const scheduler = new Scheduler({
    slots: 1,
    slotsPerOrg: 1,
    onCommit() {},
    async execute(step) {
      const results = (await onStep(step)) ?? [];
      committed.push(step.calls.map(({ name, input }) => input.label ?? name));
      return { results, changes: noChanges(), extraWeight: new Map() };
    },
  });
  const publish = (orgId: number, label: string) =>
    scheduler.run({ name: "append", input: { label, events: [{ orgId, data: "{}" }] }, now: 0 });
  const read = (orgId: number, label: string, signal?: AbortSignal) =>
    scheduler.run({ name: "readFeed", input: { label, orgId }, now: 0 }, signal);
  return { committed, publish, read };
}

test("an org's call waits for one step of another, however many that one has waiting", async () => {
  const { committed, read } = schedule();
  await Promise.all([...range(50).map(() => read(1, "noisy")), read(2, "quiet")]);
  expect(committed.flat().indexOf("quiet")).toBe(1);
});

test("publishes of several orgs share a step, and one that always fails is kept apart and reported", async () => {
  const { committed, publish } = schedule(({ calls }) => {
    if (calls.some(({ input }) => input.label === "11")) throw new Error("poisoned");
  });
  const outcomes = await Promise.allSettled(range(32).map((n) => publish((n % 4) + 1, String(n))));
  expect(outcomes.flatMap(({ status }, at) => (status === "rejected" ? at + 1 : []))).toEqual([11]);
  expect([committed.flat().length, committed.length <= 6]).toEqual([31, true]);
});

test("a locked org is set aside with its later calls, which keep their order", async () => {
  let isLocked = true;
  const { committed, publish } = schedule(({ calls }) => {
    if (isLocked && calls.some(({ input }) => input.events[0].orgId === 1)) throw new OrgsNotReady("locked", [1]);
  });
  const waiting = [publish(1, "first")];
  await publish(2, "quiet");
  waiting.push(publish(1, "second"));
  await publish(2, "quiet again");
  isLocked = false;
  await Promise.all(waiting);
  expect(committed.flat()).toEqual(["quiet", "quiet again", "first", "second"]);
});

test("a publish waits for the SQL publishes before it, and not for those that keep coming", async () => {
  let stepsLeft = 3;
  const { committed, publish } = schedule(({ name, drainedOrgs }) => {
    if (name === "catchUp") return [--stepsLeft > 0];
    if (!drainedOrgs.includes(1)) throw new OrgsNotReady("behind", [1]);
  });
  await publish(1, "publish");
  expect(committed.flat()).toEqual(["catchUp", "catchUp", "catchUp", "publish"]);
});

test("a read whose caller has gone is dropped", async () => {
  const { committed, read } = schedule();
  const gone = new AbortController();
  const calls = [read(1, "dropped", gone.signal), read(1, "kept")];
  gone.abort(new Error("gone"));
  expect((await Promise.allSettled(calls)).map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
  expect(committed).toEqual([["kept"]]);
});

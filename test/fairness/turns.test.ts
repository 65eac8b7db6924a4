import { expect, test } from "vitest";
import { FairPool } from "#dist/fairness/fair-pool";
import { Turns } from "#dist/fairness/turns";

/** Serves the first in line so many times, and gives how often each org was. */
function serve(turns: Turns<null>, costs: Record<string, number>, count: number) {
  const served = {};
  for (let turn = 0; turn < count; turn++) {
    const [account] = turns.line;
    turns.beginTurn(account);
    turns.charge(account.org, costs[account.org]);
    served[account.org] = (served[account.org] ?? 0) + 1;
  }
  return served;
}

test("orgs get equal work, not equal turns, and being away earns no credit", () => {
  const turns = new Turns(() => null);
  const costs = { heavy: 10, light: 1, late: 1 };
  turns.join("heavy");
  turns.join("light");
  expect(serve(turns, costs, 110)).toEqual({ heavy: 10, light: 100 });
  turns.join("late");
  const { heavy, light, late } = serve(turns, costs, 210);
  expect([heavy, Math.abs(light - late) <= 1]).toEqual([10, true]);
});

function fill(pool: FairPool, org: string, amount: number) {
  let held = 0;
  while (pool.tryAcquire(org, amount)) held += amount;
  return held;
}

test("two orgs that take all they can leave room for a third one's large claim", () => {
  const pool = new FairPool(24_000);
  expect(fill(pool, "first", 40)).toBeGreaterThan(12_000);
  expect(fill(pool, "second", 40)).toBeGreaterThan(1000);
  expect(pool.tryAcquire("third", 1000)).toBe(true);
});

test("what is given back is saved up for a large claim, and not taken again in small parts", async () => {
  const pool = new FairPool(100);
  const held = fill(pool, "small", 1);
  const waiting = Array.from({ length: 100 }, () => pool.acquire("small", 1));
  let granted = 0;
  for (const each of waiting) void each.then(() => granted++);
  const large = pool.acquire("large", 60);
  for (let given = 0; given < held - 39; given++) pool.release("small", 1);
  await large;
  expect(granted).toBeLessThanOrEqual(1);
  pool.release("large", 60);
  await waiting[1];
});

test("a wait that is given up takes nothing, and the next in line goes on", async () => {
  const pool = new FairPool(100, 2);
  expect(fill(pool, "org", 1)).toBe(2);
  const gone = new AbortController();
  const [first, second] = [pool.acquire("org", 1, gone.signal), pool.acquire("org", 1)];
  gone.abort(new Error("gone"));
  await expect(first).rejects.toThrow("gone");
  pool.release("org", 1);
  await second;
  expect(pool.tryAcquire("org", 1)).toBe(false);
});

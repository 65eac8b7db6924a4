import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { STATUS } from "#dist/store/core/tables";
import { showAttempts, withAttempt } from "#dist/store/rows/attempt-log";
import { packRuns, unpackRun } from "#dist/store/rows/runs";
import { readAll } from "../api/harness.js";
import { DAY, type Hook, LONG_AGO, range, sequences, shareEngine } from "../delivery/engine-support.js";
import { STORES } from "../support/test-server.js";

const attempt = (fields = {}) => ({
  number: 1,
  at: 1,
  statusCode: 200,
  durationMs: 2,
  responseBody: "",
  error: null,
  ...fields,
});

test("runs give back what was packed, and each stays short", () => {
  const entry = fc.record({ step: fc.integer({ min: 1, max: 1e9 }), body: fc.constantFrom("", "ok", '"é\\\u0001') });
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 400, size: "max" }), (entries) => {
      let id = 0;
      const deliveries = entries.map(({ step, body }, at) => {
        id += step;
        const log = withAttempt(null, attempt({ responseBody: body }));
        return { webhook_id: 7, id, sequence: at % 5 ? at : 0, event_at: 1.8e15 + at * step, finished_at: 9, log };
      });
      const runs = packRuns(deliveries);
      expect(runs.flatMap(unpackRun)).toMatchObject(deliveries.map((each) => ({ ...each, status: STATUS.succeeded })));
      for (const run of runs) {
        expect(run.entries.length).toBeLessThanOrEqual(900);
        expect(run.last_id).toBe(unpackRun(run).at(-1).id);
      }
    }),
    { seed: 3, numRuns: 40 },
  );
});

test("a log past 64 KiB loses its oldest responses, and keeps its attempts and the latest response", () => {
  const responseBody = "\u0001".repeat(4096);
  const log = range(20).reduce((text, number) => withAttempt(text, attempt({ number, responseBody })), null);
  expect(Buffer.byteLength(log)).toBeLessThanOrEqual(64 * 1024);
  expect(showAttempts(log).map((each) => each.response_body)).toEqual([
    ...Array(18).fill(""),
    responseBody,
    responseBody,
  ]);
});

async function pageThrough(hook: Hook, filter: string) {
  const found = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await hook.api.get(`${hook.path}/deliveries?limit=17&${filter}${cursor && `&cursor=${cursor}`}`);
    found.push(...page.data);
    cursor = page.next_cursor;
  }
  return found.reverse().map((delivery) => delivery.sequence);
}

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { createHook, count } = engine;

  test("successes are stored many to a record, and read and change like any other delivery", async () => {
    const hook = await createHook({}, () => ({ status: 200, body: "thanks" }));
    const typeOf = (n: number) => (n % 50 === 0 ? "rare.one" : "common.one");
    const events = await hook.publish(range(300).map((n) => ({ type: typeOf(n) })));
    await hook.sink.take(300);
    await hook.until({ backlog: 0 });
    expect(await count("@deliveries")).toBe(0);
    expect(await count("@delivery_runs")).toBeLessThan(300);

    const log = await hook.log();
    await hook.post(`deliveries/${log[99].id}/redeliver`);
    expect(sequences(await hook.sink.take(1))).toEqual([100]);
    await hook.api.post("/v1/erasures", { event_ids: [events[149].id] });
    const after = await hook.attempted(301);
    expect(after.map((each) => each.attempts.map((one) => one.response_body).join())).toEqual(
      range(300).map((n) => ({ 100: "thanks,thanks", 150: "" })[n] ?? "thanks"),
    );
    expect(await pageThrough(hook, "")).toEqual(range(300));
    expect(await pageThrough(hook, "status=succeeded")).toEqual(range(300));
    expect(await pageThrough(hook, "type=rare.*")).toEqual([50, 100, 150, 200, 250, 300]);
    expect(await pageThrough(hook, "type=common.one")).toEqual(range(300).filter((n) => n % 50 > 0));

    await hook.post("replay", { since: events[120].created_at, until: events[200].created_at, status: "succeeded" });
    expect(sequences(await hook.sink.take(79))).toEqual(range(80, 121).filter((n) => n !== 150));
    await hook.until({ backlog: 0 });
    expect(await pageThrough(hook, "status=succeeded")).toEqual(range(300));

    await engine.age(31 * DAY);
    for (const table of ["deliveries", "delivery_runs", "events"]) expect(await count(`@${table}`), table).toBe(0);
  });

  test("large logs make short pages and small steps, and nothing is passed over", async () => {
    const hook = await createHook({}, () => ({ status: 200, body: "x".repeat(4096) }));
    await hook.publish(600);
    await hook.until({ backlog: 0 });
    const page = await hook.api.get(`${hook.path}/deliveries?limit=1000`);
    expect([page.data.length < 600, page.has_more]).toEqual([true, true]);
    expect(await pageThrough(hook, "")).toEqual(range(600));

    await hook.post("pause");
    const job = await hook.post("replay", { since: LONG_AGO, status: "all" });
    expect(job.status).toBe("running");
    await expect.poll(() => hook.api.get(`/v1/jobs/${job.id}`)).toMatchObject({ status: "done", processed: 600 });
  });

  test("an erasure takes several steps for an event with many large logs", async () => {
    const echo = () => ({ status: 200, body: "x".repeat(4096) });
    const first = await createHook({}, echo);
    for (const _ of range(279)) await first.api.post("/v1/webhooks", { url: first.sink.url, events: ["*"] });
    const events = await first.publish(["a", "b", "a"]);
    await first.sink.take(840);
    const responses = async ({ id }) => {
      const data = await readAll(first.api, `/v1/webhook-events/${id}/deliveries?limit=1000`);
      return data.flatMap((each) => each.attempts).map((each) => each.response_body !== "");
    };
    await expect.poll(() => responses(events[2])).toHaveLength(280);

    const job = await first.api.post("/v1/erasures", { object: { type: "card", id: "a" } });
    expect(job).toMatchObject({ status: "running", processed: 0 });
    await expect.poll(() => first.api.get(`/v1/erasures/${job.id}`)).toMatchObject({ status: "done", processed: 2 });
    expect(await Promise.all(events.map(responses))).toEqual(
      [false, true, false].map((isKept) => Array(280).fill(isKept)),
    );
  });
});

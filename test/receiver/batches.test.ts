import { describe, expect, test } from "vitest";
import { sign } from "#dist/receiver/verify/node";
import { startInturn } from "./program.js";
import {
  deadLetters,
  deliver,
  envelope,
  newInbox,
  SECRET,
  STORES,
  signed,
  signedBatch,
  sql,
  testReceiver,
  write,
} from "./support.js";

const numbered = (count: number, fields = (_index: number) => ({})) =>
  Array.from({ length: count }, (_, index) => envelope({ id: `e${index}`, object: null, ...fields(index) }));
const idsOf = (events) => events.map(({ id }) => id);

async function post(receiver, request) {
  const { body, headers } = await request;
  const answer = await receiver.receive(body, headers);
  return answer.body ? JSON.parse(answer.body) : answer.status;
}

describe.each(STORES)("batches into an inbox on %s", (store) => {
  async function setUp(options = {}, handler = (_event, _context) => {}) {
    const inbox = await newInbox(store);
    const seen = [];
    const receiver = testReceiver({ inbox, ...options }).on("*", (event, context) => {
      seen.push({ ...event, rawBody: context.rawBody });
      return handler(event, context);
    });
    return { inbox, seen, receiver };
  }

  test("each item is an event with its own text, and a duplicate is skipped by its id", async () => {
    const { receiver, seen } = await setUp();
    const odd = '{"id":"odd", "type":"a.b","data":[9007199254740993,1.10,"],\\"\\\\ {😀}"]}';
    const [a, b, c] = numbered(3);
    await deliver(receiver, a);
    expect(await post(receiver, signedBatch([a, b, `\r\n ${odd}\n`, b]))).toBe(204);
    expect([await post(receiver, signedBatch([])), await post(receiver, signedBatch([b, c]))]).toEqual([204, 204]);
    await receiver.drain();
    expect(seen.map(({ rawBody }) => rawBody).sort()).toEqual(
      [odd, ...[a, b, c].map((one) => JSON.stringify(one))].sort(),
    );
  });

  test("a thousand events are stored in one commit, or none is", async () => {
    const { inbox, receiver, seen } = await setUp();
    await receiver.start();
    const events = numbered(1000, (index) => ({ object: index % 10 ? null : { type: "card", id: `${index % 30}` } }));
    await sql(inbox, "create unique index one_of_two on inturn_inbox_events (org) where id in ('e0', 'e999')");
    expect(await post(receiver, signedBatch(events))).toMatchObject({ status: 503 });
    expect(await sql(inbox, "select id from inturn_inbox_events")).toEqual([]);
    await sql(inbox, "drop index one_of_two");

    expect(await post(receiver, signedBatch(events))).toBe(204);
    expect(await receiver.drain()).toMatchObject({ failed: 0 });
    for (const id of [undefined, "0", "10", "20"]) {
      const ofQueue = (all) => idsOf(all.filter(({ object }) => object?.id === id));
      expect(ofQueue(seen)).toEqual(ofQueue(events));
    }
    expect(await sql(inbox, "select distinct state, attempts from inturn_inbox_events")).toEqual([
      { state: "done", attempts: 1 },
    ]);
    expect(await sql(inbox, "select * from inturn_inbox_unfinished")).toEqual([]);
  });

  test("among events without an object, one that fails is retried in its place and repeats no other", async () => {
    const attempts = [];
    const { receiver, seen } = await setUp({ retryScheduleMs: [0] }, ({ id }, { attempt }) => {
      if (attempt > 1) attempts.push(`${id}#${attempt}`);
      if (id === "e150") throw new Error("no stock");
    });
    const events = numbered(300, (index) => ({ data: index === 200 ? "x".repeat(100_000) : {} }));
    await post(receiver, signedBatch(events));
    await expect.poll(() => idsOf(seen)).toEqual(idsOf(events).toSpliced(150, 0, "e150"));
    expect([attempts, idsOf(await deadLetters(receiver))]).toEqual([["e150#2"], ["e150"]]);
  });

  test("a handler finds the writes of the event before it committed", async () => {
    let found: unknown;
    const { inbox, receiver } = await setUp({}, ({ id }, { inTransaction }) => {
      if (id === "e100") inTransaction(write("insert into effects values (1)"));
      if (id === "e101") return sql(inbox, "select n from effects").then((rows) => (found = rows));
    });
    await sql(inbox, "create table effects (n integer)");
    await post(receiver, signedBatch(numbered(120)));
    await expect.poll(() => found).toEqual([{ n: 1 }]);
  });

  test("one at a time, events keep their order of arrival across objects", async () => {
    const { receiver, seen } = await setUp({ concurrency: 1 });
    const events = numbered(200, (index) => (index % 37 ? {} : { object: { type: "card", id: "c" } }));
    await post(receiver, signedBatch(events));
    await receiver.drain();
    expect(idsOf(seen)).toEqual(idsOf(events));
  });

  test("a full inbox takes a batch only if it has all of it", async () => {
    const { receiver } = await setUp({ maxPending: 2, retryScheduleMs: [3_600_000] }, () =>
      Promise.reject(new Error()),
    );
    expect([await post(receiver, signedBatch(numbered(2))), await post(receiver, signedBatch(numbered(2)))]).toEqual([
      204, 204,
    ]);
    expect(await post(receiver, signedBatch(numbered(3)))).toMatchObject({ code: "inbox_full" });
  });

  test("inline, the answer waits for every event, and a repeat runs only what is left", async () => {
    const { receiver, seen } = await setUp({ mode: "inline" }, ({ id }, { attempt }) => {
      if (id === "e20" && attempt === 1) throw new Error("no stock");
    });
    const events = numbered(40);
    expect(await post(receiver, signedBatch(events))).toMatchObject({ code: "handler_failed" });
    expect(await post(receiver, signedBatch(events))).toBe(204);
    expect(idsOf(seen)).toEqual(idsOf(events).toSpliced(20, 0, "e20"));
  });
});

test("only the signed id makes a batch", async () => {
  const seen = [];
  const receiver = testReceiver({ mode: "inline" }).on("*", (event) => seen.push(event));
  const events = numbered(2);
  const body = JSON.stringify(events);
  expect(await post(receiver, signed(body, "own-data"))).toBe(204);
  const headers = { ...(await sign(body, SECRET, { format: "legacy" })), "webhook-id": "batch:1" };
  expect((await post(receiver, { body, headers })).detail).toContain("this secret signs none");
  expect((await post(receiver, signed(events[0], "batch:1"))).detail).toContain("not a JSON array");
  expect((await post(receiver, signedBatch([events[0], { type: "a.b", data: 1 }]))).detail).toContain("no signed id");
  expect(await post(receiver, signedBatch(events))).toBe(204);
  expect(seen).toMatchObject([{ id: "own-data", type: "untyped", data: events }, { id: "e0" }, { id: "e1" }]);
});

test("inturn receive prints a line for each event of a batch, and none for a test send", async () => {
  const program = startInturn(["receive", "--port", "0", "--inbox", await newInbox()]);
  const events = numbered(3);
  for (const batch of [[envelope({ test: true })], events]) await fetch(await program.url(), await signedBatch(batch));
  await expect.poll(program.lines).toEqual(events.map((event) => JSON.stringify(event)));
});

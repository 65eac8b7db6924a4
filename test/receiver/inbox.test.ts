import { describe, expect, onTestFinished, test, vi } from "vitest";
import { hasPostgres } from "../support/postgres.js";
import { deadLetters, deliver, envelope, gate, newInbox, STORES, signed, sql, testReceiver, write } from "./support.js";

const time = (fraction: string) => `2026-10-05T10:00:00.${fraction}Z`;
const card = (id: string) => ({ type: "card", id });
const fail = () => {
  throw new Error("out of\0stock");
};

describe.each(STORES)("an inbox on %s", (store) => {
  async function setUp(options = {}) {
    const inbox = await newInbox(store);
    await sql(inbox, "create table effects (id text)");
    const effects = async () => (await sql(inbox, "select id from effects order by id")).map(({ id }) => id);
    return { inbox, effects, seen: [], receiver: testReceiver({ inbox, ...options }) };
  }

  test("stores an event before it answers, and handles twenty parallel copies once", async () => {
    const { inbox, receiver, seen } = await setUp();
    receiver.on("card.*", (event) => seen.push(event));
    const event = envelope({ data: { s: "a\0b", t: "\ud800" }, added_later: true });
    const statuses = await Promise.all(Array.from({ length: 20 }, () => deliver(receiver, event)));
    expect(new Set(statuses)).toEqual(new Set([204]));
    expect(await sql(inbox, "select id from inturn_inbox_events")).toEqual([{ id: event.id }]);
    await deliver(receiver, envelope({ type: "unknown.type" }), event);
    await receiver.drain();
    const { payload: _, added_later: __, ...expected } = event;
    expect(seen).toEqual([expected]);
  });

  test("keeps two orgs' events of one id apart, but not one event in two formats", async () => {
    const { receiver, seen } = await setUp();
    receiver.on("*", (event) => seen.push(event.org_id));
    const compact = { id: "order-1", type: "card.updated", timestamp: time("1"), data: { a: 1 } };
    await deliver(receiver, envelope({ id: "order-1" }), envelope({ id: "order-1", org_id: 2 }), compact);
    await receiver.drain();
    expect(seen.sort()).toEqual([1, 2]);
  });

  test("a slow object holds up only itself, and its waiting events go oldest first", async () => {
    const { receiver, seen } = await setUp();
    const slow = gate();
    receiver.on("*", async ({ id }) => {
      if (id === "a1") await slow.opened;
      seen.push(id);
    });
    await deliver(receiver, ...[1, 3, 2].map((n) => envelope({ id: `a${n}`, created_at: time(`${n}`) })));
    await deliver(receiver, envelope({ id: "b1", object: card("b".repeat(5000)) }));
    await expect.poll(() => seen).toEqual(["b1"]);
    slow.open();
    await receiver.drain();
    expect(seen).toEqual(["b1", "a1", "a2", "a3"]);
  });

  test("retries in order, then keeps a dead letter that can be retried", async () => {
    const { receiver, seen } = await setUp({ retryScheduleMs: [5, 10] });
    let broken = true;
    receiver.on("*", ({ id }, { attempt }) => {
      seen.push(`${id}#${attempt}`);
      if (id === "bad" && broken) fail();
    });
    const bad = envelope({ id: "bad" });
    await deliver(receiver, bad, envelope({ id: "next" }));
    await expect.poll(() => seen).toEqual(["bad#1", "bad#2", "bad#3", "next#1"]);
    expect(await deadLetters(receiver)).toMatchObject([
      { id: "bad", type: "card.updated", attempts: 3, error: "out of stock", rawBody: JSON.stringify(bad) },
    ]);
    expect(receiver.logs.at(-1)).toContain("dead letter");

    broken = false;
    expect(await receiver.retryDeadLetters("next")).toBe(0);
    expect(await receiver.retryDeadLetters("bad")).toBe(1);
    await receiver.drain();
    expect(seen.at(-1)).toBe("bad#1");
    expect(await deadLetters(receiver)).toEqual([]);
  });

  test("commits a handler's writes exactly once, and does not rerun it for another's failure", async () => {
    const { receiver, effects, seen } = await setUp({ retryScheduleMs: [0, 0, 0] });
    receiver.on("*", (_, { inTransaction }) => {
      seen.push("first");
      inTransaction(write("insert into effects values ('first')"));
    });
    receiver.on("*", (_, { inTransaction, attempt }) => {
      inTransaction(write(`insert into effects values ('second ${attempt}')`));
      if (attempt === 1) fail();
      if (attempt === 2) inTransaction(write("insert into no_such_table values (1)"));
    });
    await deliver(receiver, envelope());
    await expect.poll(effects).toEqual(["first", "second 3"]);
    expect(seen).toEqual(["first"]);
  });

  test("a write that fails at commit fails alone", async () => {
    const { inbox, receiver, effects } = await setUp({ retryScheduleMs: [] });
    await sql(inbox, "create table parents (id text primary key)");
    await sql(inbox, "create table children (id text references parents deferrable initially deferred)");
    receiver.on("*", ({ id }, { inTransaction }) => {
      inTransaction(write(`insert into effects values ('${id}')`));
      if (id === "b") inTransaction(write("insert into children values ('orphan')"));
    });
    await Promise.all(["a", "b", "c"].map((id) => deliver(receiver, envelope({ id, object: card(id) }))));
    await receiver.drain();
    expect(await effects()).toEqual(["a", "c"]);
    expect(await deadLetters(receiver)).toMatchObject([{ id: "b", error: expect.stringMatching(/foreign key/i) }]);
  });

  test("a handler that hangs is cut off, and its writes are dropped", async () => {
    const { receiver, effects } = await setUp({ retryScheduleMs: [0], handlerTimeoutMs: 20 });
    let hung: AbortSignal;
    receiver.on("*", async (_, { inTransaction, attempt, signal }) => {
      inTransaction(write(`insert into effects values ('${attempt}')`));
      hung ??= signal;
      if (attempt === 1) await gate().opened;
    });
    await deliver(receiver, envelope());
    await expect.poll(effects).toEqual(["2"]);
    expect(hung.reason.message).toContain("handlerTimeoutMs");
  });

  test.each([
    ["a microsecond older", { created_at: time("000004"), sequence: 9 }, false],
    ["a nanosecond older", { created_at: time("000004999"), sequence: 9 }, false],
    ["older in another zone", { created_at: "2026-10-05T11:59:59+02:00" }, false],
    ["newer with a lower sequence", { created_at: time("1"), sequence: 1 }, true],
    ["tied with a lower sequence", { created_at: time("0000050"), sequence: 4 }, false],
    ["tied with the same sequence", { created_at: time("000005"), sequence: 5 }, true],
    ["tied without a sequence", { created_at: time("000005"), sequence: undefined }, true],
    ["without a time", { created_at: undefined }, true],
    ["older, of another object", { object: card("c2") }, true],
    ["older, of another org", { org_id: 2 }, true],
    ["older, of no object", { object: null }, true],
  ])("onLatest and an event that is %s", async (_, fields, applied) => {
    const { receiver, seen } = await setUp();
    const all = [];
    receiver.onLatest("card.*", ({ id }) => seen.push(id)).on("card.*", ({ id }) => all.push(id));
    await deliver(receiver, envelope({ id: "state", created_at: time("000005"), sequence: 5 }));
    await receiver.drain();
    await deliver(receiver, envelope({ id: "other", ...fields }));
    await receiver.drain();
    expect(seen).toEqual(applied ? ["state", "other"] : ["state"]);
    expect(all).toEqual(["state", "other"]);
  });

  test("only an applied state makes older ones stale: no other type, failure or test send", async () => {
    const { receiver, seen } = await setUp({ retryScheduleMs: [] });
    const tests = [];
    receiver.onLatest("card.updated", ({ id }) => (id === "fails" ? fail() : seen.push(id)));
    receiver.on("*", ({ id, test }) => test && tests.push(id), { test: true });
    const newer = (fields) => envelope({ created_at: time("9"), ...fields });
    await deliver(receiver, newer({ type: "card.viewed" }), newer({ id: "fails" }), newer({ id: "real", test: true }));
    await deliver(receiver, newer({ id: "ping", type: "webhook.test", test: true }));
    await receiver.drain();
    await deliver(receiver, envelope({ id: "real" }));
    await receiver.drain();
    expect({ seen, tests }).toEqual({ seen: ["real"], tests: ["real", "ping"] });
  });

  test("drops handled bodies after 35 days, and still knows their ids and marks", async () => {
    const { inbox, receiver, seen } = await setUp({ mode: "inline", retryScheduleMs: [] });
    receiver.onLatest("*", ({ id }) => (id === "dead" ? fail() : seen.push(id)));
    const event = envelope({ id: "done", created_at: time("5") });
    await deliver(receiver, envelope({ id: "dead" }), event);
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const keptAfter = async (days: number) => {
      vi.setSystemTime(Date.now() + days * 86_400_000);
      await receiver.drain();
      return (await sql(inbox, "select body from inturn_inbox_bodies")).length;
    };
    expect([await keptAfter(34.9), await keptAfter(0.2)]).toEqual([2, 1]);
    expect(await deliver(receiver, event, envelope({ id: "stale" }))).toBe(204);
    expect(seen).toEqual(["done"]);
  });

  test("answers 503 while full or failing, but 204 to a duplicate", async () => {
    const { inbox, receiver } = await setUp({ maxPending: 2 });
    const held = gate();
    receiver.on("*", () => held.opened);
    const first = envelope();
    await deliver(receiver, first, envelope());
    const { body, headers } = await signed(envelope());
    expect(await receiver.receive(body, headers)).toMatchObject({ status: 503, headers: { "retry-after": "5" } });
    expect(await deliver(receiver, first)).toBe(204);
    held.open();
    await expect.poll(async () => (await receiver.receive(body, headers)).status).toBe(204);

    await receiver.drain();
    await sql(inbox, "alter table inturn_inbox_events rename to away");
    expect(await deliver(receiver, envelope())).toBe(503);
    await sql(inbox, "alter table away rename to inturn_inbox_events");
    expect(await deliver(receiver, envelope())).toBe(204);
  });

  test("several receivers share it: each event once, one at a time per object, in order", async () => {
    const { inbox } = await setUp();
    const handled = {};
    const busy = new Set();
    const receivers = [0, 1, 2].map(() =>
      testReceiver({ inbox, retryScheduleMs: [], concurrency: 3 }).on("*", async ({ object, data }) => {
        expect(busy.has(object.id)).toBe(false);
        busy.add(object.id);
        await new Promise(setImmediate);
        busy.delete(object.id);
        handled[object.id] = [...(handled[object.id] ?? []), data];
      }),
    );
    const versions = Array.from({ length: 20 }, (_, index) => index);
    const objects = ["a", "b", "c", "d", "e"];
    const send = async (id: string) => {
      for (const data of versions) {
        const event = envelope({ object: card(id), data });
        await Promise.all([0, 1].map((offset) => deliver(receivers[(data + offset) % 3], event)));
      }
    };
    await Promise.all(objects.map(send));
    await expect.poll(() => handled).toEqual(Object.fromEntries(objects.map((id) => [id, versions])));
    expect(receivers.flatMap(({ logs }) => logs)).toEqual([]);
  });

  test("close waits for a running handler; the next start takes up the rest", async () => {
    const { inbox, receiver, seen } = await setUp();
    const held = gate();
    const handler = ({ id }) => seen.push(id) && held.opened;
    await deliver(receiver.on("*", handler), envelope({ id: "1" }), envelope({ id: "2" }));
    await expect.poll(() => seen).toEqual(["1"]);
    const closed = receiver.close();
    expect(await deliver(receiver, envelope())).toBe(503);
    held.open();
    await closed;
    await testReceiver({ inbox }).on("*", handler).start();
    await expect.poll(() => seen).toEqual(["1", "2"]);
  });

  test("inline, it answers by the handler's result, and drain takes up what failed", async () => {
    const { receiver, seen } = await setUp({ mode: "inline", retryScheduleMs: [3_600_000, 0] });
    receiver.on("*", ({ id }, { attempt }) => (attempt < 3 && id === "bad" ? fail() : seen.push(id)));
    const good = envelope({ id: "good" });
    const bad = envelope({ id: "bad" });
    expect([await deliver(receiver, good), [...seen]]).toEqual([204, ["good"]]);
    expect([await deliver(receiver, bad), await deliver(receiver, bad)]).toEqual([500, 500]);
    expect(await receiver.drain()).toEqual({ handled: 1, failed: 0 });
    expect(await deliver(receiver, good, bad)).toBe(204);
    expect(seen).toEqual(["good", "bad"]);
  });

  test("refuses a newer format", async () => {
    const { inbox, receiver } = await setUp();
    await receiver.on("*", fail).start();
    await receiver.close();
    await sql(inbox, "update inturn_inbox_settings set value = '99' where name = 'format'");
    await expect(testReceiver({ inbox }).on("*", fail).start()).rejects.toThrow(/has format 99.*Upgrade Inturn/);
  });
});

test("on SQLite an async write is refused before it runs", async () => {
  const receiver = testReceiver({ inbox: await newInbox(), retryScheduleMs: [] });
  const write = vi.fn();
  receiver.on("*", (_, { inTransaction }) => inTransaction(async () => write()));
  await deliver(receiver, envelope());
  await receiver.drain();
  expect(await deadLetters(receiver)).toMatchObject([{ error: expect.stringContaining("must not be async") }]);
  expect(write).not.toHaveBeenCalled();
});

test.skipIf(!hasPostgres)(
  "on PostgreSQL a handler whose connection is cut commits nothing, and runs again",
  async () => {
    const inbox = await newInbox("PostgreSQL");
    await sql(inbox, "create table effects (run integer)");
    const others = "from pg_stat_activity where datname = current_database() and state = 'idle in transaction'";
    let runs = 0;
    const receiver = testReceiver({ inbox }).on("*", async (_, { inTransaction }) => {
      inTransaction(write(`insert into effects values (${++runs})`));
      if (runs === 1) await sql(inbox, `select pg_terminate_backend(pid, 5000) ${others}`);
    });
    await deliver(receiver, envelope());
    await expect.poll(() => sql(inbox, "select run from effects")).toEqual([{ run: 2 }]);
  },
);

test.skipIf(!hasPostgres)("PostgreSQL has an event on disk before the answer, whatever its default", async () => {
  const inbox = await newInbox("PostgreSQL");
  await sql(inbox, `alter database ${new URL(inbox).pathname.slice(1)} set synchronous_commit = off`);
  const receiver = testReceiver({ inbox });
  receiver.on("*", () => {});
  await deliver(receiver, envelope());
  await receiver.drain();
  await sql(inbox, "alter table inturn_inbox_events add waited text default current_setting('synchronous_commit')");
  await deliver(receiver, envelope({ id: "later" }));
  expect(await sql(inbox, "select waited from inturn_inbox_events where id = 'later'")).toEqual([{ waited: "on" }]);
});

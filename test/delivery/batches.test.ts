import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import type { Received } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { eventually, type Hook, heldReply, LONG_AGO, range, shareEngine } from "./engine-support.js";

const itemsOf = ({ body }: Received) => body.map((item) => item.sequence as number);
const sizes = (requests: Received[]) => requests.map(({ body }) => body.length as number);
const ORDERINGS = ["strict", "per_object", "none"];

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store);
  const { clock, createHook } = engine;

  /** A webhook that starts with these events waiting. */
  async function withBacklog(events: Parameters<Hook["publish"]>[0], settings: object, answer?) {
    const hook = await createHook(settings, answer);
    await hook.post("pause");
    const published = await hook.publish(events);
    await hook.post("resume");
    return Object.assign(hook, { published });
  }

  const drain = (hook: Hook) =>
    eventually(async () => {
      const { backlog, next_attempt_at } = await hook.read();
      if (next_attempt_at && Date.parse(next_attempt_at) > clock.now()) clock.advanceTo(next_attempt_at);
      expect(backlog).toBe(0);
    });

  test.each(["standard", "compact"])(
    "a %s batch is a signed array of the bodies that its events have alone",
    async (format) => {
      const plain = await createHook({ format });
      const hook = await createHook({ format, batch: { max_events: 10 } }, undefined, plain.org);
      await hook.publish(["a", "b", { data: { text: "é" } }]);
      const [alone, { text, headers }] = await Promise.all([plain.sink.take(3), hook.sink.next()]);
      expect(text).toBe(`[${alone.map((each) => each.text)}]`);
      const id = headers["webhook-id"] as string;
      expect(id).toMatch(/^batch:[0-9a-f]{32}$/);
      expect(headers["webhook-signature"]).toBe(new Webhook(hook.secret).sign(id, new Date(clock.now()), text));
      expect(Object.keys(headers).filter((name) => name.startsWith("x-"))).toEqual(
        format === "standard" ? ["x-kb-signature"] : ["x-champrep-signature", "x-champrep-timestamp"],
      );

      await hook.post("test");
      await hook.post("test");
      const tests = await hook.sink.take(2);
      expect(tests[0]!.body).toMatchObject([{ test: true }]);
      expect(new Set([id, ...tests.map((each) => each.headers["webhook-id"])]).size).toBe(3);
    },
  );

  test("a batch has the same id only for the same deliveries", async () => {
    const hook = await withBacklog(4, { batch: { max_events: 2 } });
    await drain(hook);
    await hook.post("replay", { since: LONG_AGO, status: "all" });
    const ids = (await hook.sink.take(4)).map(({ headers }) => headers["webhook-id"]);
    expect(ids.slice(2)).toEqual(ids.slice(0, 2));
    expect(ids[0]).not.toBe(ids[1]);
  });

  test.each([
    [{ batch: { max_events: 0 } }, "batch.max_events"],
    [{ batch: { max_events: 1001 } }, "batch.max_events"],
    [{ batch: { max_events: 5, max_bytes: 1_048_577 } }, "batch.max_bytes"],
    [{ batch: { max_events: 5 }, format: "raw" }, "raw"],
    [{ batch: { max_events: 5 }, format: "svix" }, "svix"],
  ])("%j is refused", async (settings, named) => {
    const hook = await createHook();
    const { status, body } = await hook.api.request("PATCH", hook.path, settings);
    expect([status, body.detail]).toEqual([422, expect.stringContaining(named)]);
  });

  test.each(ORDERINGS)("in ordering %s, an attempt takes all that waits, and waits for nothing", async (ordering) => {
    const hook = await withBacklog(2100, { ordering, max_in_flight: 1, batch: { max_events: 1000 } });
    const sent = await hook.sink.take(3);
    expect(sizes(sent)).toEqual([1000, 1000, 100]);
    expect(sent.flatMap(itemsOf)).toEqual(range(2100));
    await hook.publish(1);
    expect(itemsOf(await hook.sink.next())).toEqual([2101]);
  });

  test.each([
    [4000, 500, 3],
    [undefined, 150_000, 3],
    [undefined, 200_000, 2],
  ])("max_bytes %s bounds the body, of events with %i letters of two bytes", async (max_bytes, letters, most) => {
    const event = (count: number) => ({ data: "é".repeat(count) });
    const events = [...range(6).map(() => event(letters)), event(500_000), event(letters)];
    const hook = await createHook({ batch: { max_events: 100, max_bytes } });
    await hook.post("pause");
    for (const each of events) await hook.publish([each]);
    await hook.post("resume");
    await drain(hook);
    const { received } = hook.sink;
    expect(received.flatMap(itemsOf)).toEqual(range(8));
    expect(sizes(received)).toEqual([...Array(6 / most).fill(most), 1, 1]);
  });

  test.each([...ORDERINGS.map((ordering) => [ordering, "1s,1s"]), ["strict", "1s"]])(
    "in ordering %s with schedule %j, one poisoned event among 1,000 is exhausted alone",
    async (ordering, retry_schedule) => {
      const settings = { ordering, retry_schedule, batch: { max_events: 1000 } };
      const isPoisoned = (request: Received) => itemsOf(request).includes(500);
      const hook = await withBacklog(1000, settings, (request) => (isPoisoned(request) ? 500 : 204));
      await drain(hook);
      const arrived = hook.sink.received.filter((each) => !isPoisoned(each)).flatMap(itemsOf);
      if (ordering === "none") arrived.sort((a, b) => a - b);
      expect(arrived).toEqual(range(1000).filter((sequence) => sequence !== 500));
      expect(await hook.log("status=exhausted")).toMatchObject([{ sequence: 500 }]);
      expect(await hook.read()).toMatchObject({ status: "active" });
      expect(itemsOf(hook.sink.received.findLast(isPoisoned)!)).toEqual([500]);
    },
  );

  test("a failure counts once and uses a retry of the first, which goes alone; then the size doubles", async () => {
    const hook = await withBacklog(40, { batch: { max_events: 10 } }, () => 500);
    const log = await hook.attempted(10);
    expect(log.slice(0, 3).map(({ status }) => status)).toEqual(["retrying", "pending", "pending"]);
    expect(log[9].attempts).toMatchObject([{ number: 1, status_code: 500, batch_size: 10 }]);
    expect(await hook.read()).toMatchObject({ consecutive_failures: 1 });
    hook.sink.answer = () => 204;
    await engine.server.restart();
    await drain(hook);
    expect(sizes(hook.sink.received)).toEqual([10, 1, 2, 4, 8, 10, 10, 5]);
  });

  test("a 413 halves the size at once and for good, and is a failure only for one", async () => {
    const settings = { batch: { max_events: 40 }, retry_schedule: "1h" };
    const hook = await withBacklog(40, { ...settings, first_sequence: 100 }, ({ body }) =>
      body.length > 12 ? 413 : 204,
    );
    await hook.until({ backlog: 0 });
    await hook.publish(20);
    await hook.until({ backlog: 0 });
    expect(sizes(hook.sink.received)).toEqual([40, 20, 10, 10, 10, 10, 10, 10]);

    hook.sink.answer = () => 413;
    await hook.publish(2);
    await hook.until({ consecutive_failures: 1 });
    expect(sizes(hook.sink.received.slice(8))).toEqual([2, 1]);
  });

  test("an object's events are in one batch in flight at most", async () => {
    const replies: (() => void)[] = [];
    const objects = range(30).map((at) => "abc"[at % 3]!);
    const hook = await withBacklog(objects, { ordering: "per_object", batch: { max_events: 6 } }, () => {
      const { reply, give } = heldReply();
      replies.push(() => give(204));
      return reply;
    });
    for (const size of [6, 4]) {
      const sent = await hook.sink.take(size === 6 ? 3 : 2);
      await engine.passWitness();
      const inFlight = sent.flatMap(({ body }) => [...new Set(body.map((item) => item.object.id))]);
      expect(inFlight.length).toBe(new Set(inFlight).size);
      if (size === 6) expect(sizes(sent)).toEqual([6, 6, 6]);
      else hook.sink.answer = () => 204;
      for (const give of replies.splice(0)) give();
    }
    await hook.until({ backlog: 0 });
    const items = hook.sink.received.flatMap(({ body }) => body);
    for (const id of "abc") {
      const own = items.filter((item) => item.object.id === id).map((item) => item.sequence);
      expect(own).toEqual(range(30).filter((sequence) => objects[sequence - 1] === id));
    }
  });

  test("rate_limit counts requests", async () => {
    const hook = await withBacklog(30, { rate_limit: 1, batch: { max_events: 10 } });
    await hook.until({ backlog: 20 });
    await engine.passWitness();
    expect(hook.sink.received).toHaveLength(1);
    clock.advance(1000);
    await hook.until({ backlog: 10 });
  });

  test.each([200, 500])(
    "the response to a %i is stored once, and goes when any event of it is erased",
    async (status) => {
      const body = `echo-${status}`;
      const hook = await withBacklog(5, { batch: { max_events: 5 } }, () => ({ status, body }));
      const copies = async () => {
        const texts = await engine.select(
          "select log as text from @deliveries union all select entries from @delivery_runs",
        );
        return (
          texts
            .map(({ text }) => text)
            .join()
            .split(body).length - 1
        );
      };
      const log = await hook.attempted(5);
      const shown = async (at: number) => (await hook.api.get(`${hook.path}/deliveries/${log[at].id}`)).attempts;
      expect(await shown(3)).toMatchObject([{ batch_size: 5, response_body: body }]);
      expect(await copies()).toBe(1);

      await hook.api.post("/v1/erasures", { event_ids: [hook.published[2].id] });
      for (const at of [0, 3]) expect(await shown(at)).toMatchObject([{ batch_size: 5, response_body: "" }]);
      expect(await copies()).toBe(0);
    },
  );

  test("a delivery whose batch's response is erased is still found by its status", async () => {
    const hook = await withBacklog(3, { batch: { max_events: 3 } }, () => ({ status: 500, body: "echo" }));
    const [first] = await hook.attempted(3);
    await hook.api.post("/v1/erasures", { event_ids: [hook.published[2].id] });
    expect((await hook.api.get("/v1/deliveries?status=retrying")).data).toMatchObject([{ id: first.id }]);
  });

  test("an erasure or a skip in flight is kept, and the rest is delivered", async () => {
    const { reply, give } = heldReply();
    const hook = await withBacklog(4, { batch: { max_events: 5 } }, () => reply);
    await hook.sink.next();
    await hook.api.post("/v1/erasures", { event_ids: [hook.published[2].id] });
    await hook.post(`deliveries/${(await hook.log())[1].id}/skip`);
    give({ status: 200, body: "echo" });
    const log = await hook.attempted(4);
    expect(log.map(({ status }) => status)).toEqual(["succeeded", "skipped", "skipped", "succeeded"]);
    expect(JSON.stringify(log)).not.toContain("echo");
  });
});

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sign } from "#dist/receiver/verify/node";
import { FEED_KEY, fakeFeed } from "./fake-feed.js";
import { runInturn, startInturn } from "./program.js";
import {
  deliver,
  envelope,
  newInbox,
  OTHER_SECRET,
  SECRET,
  STORES,
  signed,
  temporaryFolder,
  testReceiver,
} from "./support.js";

const receive = (inbox: string, args: string[] = [], options?) =>
  startInturn(["receive", "--port", "0", "--inbox", inbox, ...args], options);
const post = async (url: string, ...request) => (await fetch(url, await signed(...request))).status;

describe("inturn receive", () => {
  test("prints each new event as one line with its numbers unchanged, across a restart", async () => {
    const inbox = await newInbox();
    const pretty = '{\r\n "type": "a.b",\r\n "data": {"z": 9007199254740993, "b": 1.10, "s": "x y\\u0000"}\n}';
    const first = receive(inbox, [], { env: { INTURN_WEBHOOK_SECRET: `${OTHER_SECRET}, ${SECRET}\n` } });
    const url = await first.url();
    const notice = envelope({ type: "webhook.failing" });
    expect([await post(`${url}/any/path?x`, pretty, "e1"), await post(url, pretty, "e1", OTHER_SECRET)]).toEqual([
      204, 204,
    ]);
    expect([await post(url, envelope({ test: true })), await post(url, notice)]).toEqual([204, 204]);
    const line = '{"type":"a.b","data":{"z":9007199254740993,"b":1.10,"s":"x y\\u0000"}}';
    await expect.poll(first.lines).toEqual([line, JSON.stringify(notice)]);
    expect(await first.stop()).toBe(0);
    expect(first.stderr).toContain("Test send");

    const second = receive(inbox);
    await post(await second.url(), pretty, "e1");
    await post(await second.url(), "{}", "e2");
    await expect.poll(second.lines).toEqual(["{}"]);
  });

  test("catches up from the feed, and fills in thin events", async () => {
    const feed = await fakeFeed();
    feed.publish("missed", "1.10", "2020-01-01T00:00:00Z");
    const args = ["--feed", feed.url, "--since", "2020-01-01"];
    const program = receive(await newInbox(), args, { env: { INTURN_API_KEY: FEED_KEY } });
    await expect.poll(program.lines).toEqual([expect.stringMatching(/^{"id":"missed",.*"data":1.10}$/)]);
    feed.publish("thin", "[1e400]");
    await post(await program.url(), envelope({ id: "thin", payload: "thin", data: undefined }));
    await expect.poll(() => program.lines()[1]).toMatch(/^{"id":"thin",.*"sequence":1,.*"data":\[1e400\]}$/);
  });

  test("--exec gets the event on standard input, and is retried after a failure", async () => {
    const cwd = temporaryFolder();
    const command = 'test -e tried || { touch tried; exit 3; }; cat > event; echo "$INTURN_EVENT_ID"';
    const program = receive("inbox.db", ["--exec", command], { cwd });
    const event = envelope({ id: "$(touch expanded)" });
    await post(await program.url(), event);
    await expect.poll(program.lines).toEqual([event.id]);
    expect(readFileSync(join(cwd, "event"), "utf8")).toBe(`${JSON.stringify(event)}\n`);
    expect([program.stderr.includes("status 3"), existsSync(join(cwd, "expanded"))]).toEqual([true, false]);
  });

  test.each(STORES)("on %s, an event whose process was killed while handling it is handled later", async (store) => {
    const inbox = await newInbox(store);
    const event = envelope();
    const doomed = receive(inbox, ["--exec", "kill -9 $PPID"]);
    await post(await doomed.url(), event).catch(() => {});
    expect(await doomed.exited).toBeNull();
    await expect.poll(receive(inbox).lines).toEqual([JSON.stringify(event)]);
  });

  test("lists and retries dead letters beside a running receiver", async () => {
    const inbox = await newInbox();
    const failing = testReceiver({ inbox, mode: "inline", retryScheduleMs: [] });
    const event = envelope();
    await deliver(
      failing.on("*", () => Promise.reject(new Error("no stock"))),
      event,
    );
    await failing.close();
    const program = receive(inbox);
    const listed = await runInturn(["receive", "--inbox", inbox, "--dead-letters"]);
    expect(JSON.parse(listed.stdout)).toMatchObject({ id: event.id, error: "no stock", data: event });
    expect((await runInturn(["receive", "--inbox", inbox, "--retry", "other"])).code).toBe(1);
    expect((await runInturn(["receive", "--inbox", inbox, "--retry"])).stderr).toContain("1 dead letter");
    await expect.poll(program.lines).toEqual([JSON.stringify(event)]);
  });

  test.each([
    [[], { INTURN_WEBHOOK_SECRET: "" }, "Set INTURN_WEBHOOK_SECRET"],
    [[], { INTURN_WEBHOOK_SECRET: `${SECRET},whsec_ab!` }, "Copy it again"],
    [["--feed", "http://127.0.0.1:7117"], { INTURN_API_KEY: "" }, "needs INTURN_API_KEY"],
    [["--since", "2h"], {}, "Pass --feed"],
  ])("refuses to start with %j and %j", async (args, env, reason) => {
    const program = receive(await newInbox(), args, { env });
    expect([await program.exited, program.stdout, program.stderr]).toEqual([1, "", expect.stringContaining(reason)]);
  });
});

describe("inturn verify", () => {
  const BODY = '{"type":"a.b","data":{"n":1.10}}';
  const saved = async (body: string, options = {}, secret = SECRET) => {
    const headers = { ...(await sign(BODY, secret, options)), "Content-Length": BODY.length };
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
    return ["POST /hooks HTTP/1.1", ...lines, "", body].join("\r\n");
  };

  test.each([
    ["Valid: the compact", 0, () => saved(BODY, { format: "compact" })],
    ["wrong secret", 1, () => saved(BODY, {}, OTHER_SECRET)],
    ["stale timestamp", 1, () => saved(BODY, { timestamp: 1614265330 })],
    ["trailing newline", 1, () => saved(`${BODY}\n`, { timestamp: 1614265330 })],
    ["JSON was re-serialised", 1, () => saved(BODY.replaceAll(":", ": "))],
    ["perhaps re-serialised", 1, () => saved(JSON.stringify(JSON.parse(BODY)))],
    ["missing_header", 1, async () => `Host: localhost\n\n${BODY}`],
  ])("says %j", async (words, code, request) => {
    expect(await runInturn(["verify"], { input: await request() })).toMatchObject({
      code,
      stdout: expect.stringContaining(words),
    });
  });

  test("takes a body file with headers as options", async () => {
    const file = join(temporaryFolder(), "body.json");
    writeFileSync(file, BODY);
    const headers = Object.entries(await sign(BODY, SECRET)).flatMap((header) => ["-H", header.join(": ")]);
    expect((await runInturn(["verify", ...headers, file])).code).toBe(0);
    expect((await runInturn(["verify", file])).stderr).toContain("add --header");
  });
});

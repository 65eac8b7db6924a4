import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { FEED_KEY, fakeFeed } from "./fake-feed.js";
import { inRepository, runInturn, startProgram } from "./program.js";
import {
  envelope,
  newInbox,
  OTHER_SECRET,
  SECRET,
  signed,
  signedBatch,
  sql,
  temporaryFolder,
  testReceiver,
} from "./support.js";

function example(page: string, containing: string): string {
  const blocks = readFileSync(inRepository(`docs/${page}`), "utf8").matchAll(/```\w+\n(.*?)\n```/gs);
  return [...blocks].find(([, code]) => code.includes(containing))[1];
}

/** Runs a script in a project that has the package installed. */
function runInProject(script: string, env = {}) {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(inRepository(""), join(cwd, "node_modules/inturn"));
  writeFileSync(join(cwd, "main.mjs"), script);
  return startProgram(process.execPath, ["main.mjs"], { cwd, env });
}

const paid = () => envelope({ type: "order.paid", object: { type: "order", id: "7" }, data: { amount: 5 } });

test("the guide's test values are valid at the time it names", async () => {
  const input = example("receiving.md", "POST /hooks");
  const args = ["verify", "--at", "2021-02-25T15:02:10Z"];
  expect((await runInturn(args, { input })).stdout).toContain("Valid: the standard");
  expect((await runInturn(args, { input: input.replaceAll(/^webhook-.*\n/gm, "") })).stdout).toContain(
    "Valid: the legacy",
  );
});

test.skipIf(!programs.OpenSSL)("the check by hand prints the guide's digests", () => {
  const [, base64, hex] = /v1,(\S+).*v1=(\S+)/s.exec(example("receiving.md", "POST /hooks"));
  expect(String(execFileSync("sh", ["-c", example("receiving.md", "openssl dgst")]))).toBe(`${base64}\n${hex}\n`);
});

test("the kit's first example is a whole receiver", async () => {
  const PORT = await freePort();
  const program = runInProject(example("receiver-kit.md", "createServer(nodeHandler"), { PORT });
  const request = await signed(paid());
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${PORT}`, request)).status).toBe(204);
  await expect.poll(program.lines).toEqual(["Ship order 7"]);
});

test("the kit's verifying example runs", async () => {
  const program = runInProject(example("receiver-kit.md", "async function handle"));
  expect([await program.exited, program.lines()]).toEqual([0, ["Verified order.paid"]]);
});

test("the kit's transaction, dead-letter and cron examples run", async () => {
  const inbox = await newInbox();
  const feed = { url: (await fakeFeed()).url, key: FEED_KEY };
  const receiver = testReceiver({ inbox, mode: "inline", retryScheduleMs: [], feed });
  const printed: string[] = [];
  const run = (containing: string) =>
    new Function("receiver", "console", `return (async () => {${example("receiver-kit.md", containing)}\n})()`)(
      receiver,
      {
        log: (...words) => printed.push(words.join(" ")),
      },
    );
  await run("insert into payments");
  receiver.on("*", () => printed.length > 0 || Promise.reject(new Error("not yet")));
  const { body, headers } = await signed({ ...paid(), id: "e1" });
  await receiver.receive(body, headers);
  await run("retryDeadLetters()");
  await run("await receiver.reconcile()");
  expect(printed).toEqual(["e1 not yet", "1 handled, 0 failed"]);
  expect(await sql(inbox, "select * from payments")).toEqual([{ order_id: "7", amount: 5 }]);
});

test("the guide's code for batches is the Python receiver's", () => {
  expect(readFileSync(inRepository("examples/receiver.py"), "utf8")).toContain(
    example("receiving.md", "def read_events"),
  );
});

test.skipIf(!programs.Python)("the Python receiver takes a batch whole, or not at all", async () => {
  const env = { PORT: 0, INTURN_INBOX: await newInbox(), INTURN_WEBHOOK_SECRET: `"${SECRET}"` };
  const program = startProgram(programs.Python, [inRepository("examples/receiver.py")], { env });
  const post = async (...ids) =>
    (await fetch(await program.url(), await signedBatch(ids.map((id) => envelope({ id }))))).status;
  expect([await post("x", undefined), await post("a", "b"), await post("b", "c")]).toEqual([400, 204, 204]);
  await expect.poll(program.lines).toEqual(["a", "b", "c"].map((id) => `card.updated ${id}`));
});

test.skipIf(!programs.Python)("the Python receiver verifies, skips duplicates and catches up", async () => {
  const feed = await fakeFeed();
  const env = {
    PORT: 0,
    INTURN_WEBHOOK_SECRET: `whsec_-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_s,${SECRET}`,
    INTURN_INBOX: await newInbox(),
    INTURN_URL: feed.url,
    INTURN_API_KEY: FEED_KEY,
    INTURN_WEBHOOK_ID: "wh_1",
  };
  const start = () => startProgram(programs.Python, [inRepository("examples/receiver.py")], { env });
  const first = start();
  const url = await first.url();
  const post = async (id: string, secret?: string) =>
    (await fetch(url, await signed(envelope({ id }), id, secret))).status;
  expect([await post("a"), await post("a"), await post("forged", OTHER_SECRET)]).toEqual([204, 204, 400]);
  await expect.poll(() => sql(env.INTURN_INBOX, "select id, body from inbox")).toEqual([{ id: "a", body: null }]);
  await first.stop();

  for (const id of ["a", "b", "c"]) feed.publish(id);
  const second = start();
  await expect
    .poll(() => [...first.lines(), ...second.lines()])
    .toEqual(["a", "b", "c"].map((id) => `card.updated ${id}`));
});

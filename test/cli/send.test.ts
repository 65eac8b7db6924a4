import { expect, it } from "vitest";
import { lossyProxy } from "../client/local-http.js";
import { collect, sharedServer } from "../client/server.js";
import { userProject } from "../client/user-project.js";
import { cliForNewOrg, jsonLines, runCli, startCli } from "./run-cli.js";

const server = sharedServer();
const EXACT = '{"z":9007199254740993,"b":1.10,"c":1e400,"2":0}';
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
const rows = (numbers: number[]) => jsonLines(numbers.map((data) => ({ type: "row.added", data })));
const feed = async (client) => (await collect(client.events.list({ limit: 1000 }))).map(({ data }) => data);

it("publishes one event, with its data as written", async () => {
  const { client, json } = await cliForNewOrg(server);
  await json("send", "a.b", EXACT, "--object", "doc:urn:7", "--id", "mine", "--api-version", "2");
  expect(await client.events.get("mine")).toMatchObject({
    data_text: EXACT,
    object: { type: "doc", id: "urn:7" },
    api_version: "2",
  });
});

it("publishes a file of several batches in order, and only once under a key", async () => {
  const { client, env } = await cliForNewOrg(server);
  const cwd = userProject({ "events.jsonl": rows(upTo(2500)) });
  for (const _ of ["first", "again"]) {
    const result = await runCli(["send", "events.jsonl", "--idempotency-key", "load"], { env, cwd });
    expect(result).toEqual({ code: 0, stdout: "Published 2,500 events.\n", stderr: "" });
  }
  expect(await feed(client)).toEqual(upTo(2500));
});

it("reads a BOM, CRLF, blank lines and a last line with no end", async () => {
  const { client, env } = await cliForNewOrg(server);
  const input = `\ufeff{"data":${EXACT},"type":"a.b"}\r\n\r\n  {"type":"a.b","data":"ąž 😀"}`;
  expect((await runCli(["send"], { env, input })).code).toBe(0);
  expect((await collect(client.events.list())).map((event) => event.data_text)).toEqual([EXACT, '"ąž 😀"']);
});

it.each([
  ["broken JSON", '{"type":"a.b",', "not valid JSON"],
  ["an array", "[]", "not an object"],
  ["Latin-1", Buffer.from('{"type":"a.b","data":"é"}', "latin1"), "not UTF-8"],
  ["a bad type", '{"type":"a b","data":1}', "`type` must be"],
  ["an unknown field", '{"type":"a.b","data":1,"objekt":1}', "`objekt` is not known"],
  ["an unknown org", '{"type":"a.b","data":1,"org":"nobody"}', "nobody"],
  ["an endless line", "x".repeat(5_000_000), "longer than 4 MiB"],
])("stops at %s, with all before it published and nothing after", async (_, bad, cause) => {
  const { client, env } = await cliForNewOrg(server);
  const input = Buffer.concat([`${rows(upTo(5))}\n`, bad, `\n${rows([6, 7])}`].map((part) => Buffer.from(part)));
  const { code, stderr } = await runCli(["send", "-"], { env, input });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: Line 7: .* Published 5 events, all before line 7\. .*--from-line 7\.\n$/);
  expect(stderr).toContain(cause);
  expect(await feed(client)).toEqual(upTo(5));
});

it("goes on from a line", async () => {
  const { client, env } = await cliForNewOrg(server);
  const { stdout } = await runCli(["send", "--from-line", "3", "--json"], { env, input: `bad\n${rows([2, 3, 4])}` });
  expect(JSON.parse(stdout)).toEqual({ published: 2 });
  expect(await feed(client)).toEqual([3, 4]);
});

it("publishes lines from a pipe as they come, and says how far it got when stopped", async () => {
  const { client, env } = await cliForNewOrg(server);
  const sending = startCli(["send"], { env });
  sending.stdin.write(`${rows([1, 2])}{"type":`);
  await expect.poll(() => feed(client)).toEqual([1, 2]);
  expect(await sending.stop()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Interrupted. Published 2 events, all before line 3."),
  });
});

it("does not call lines unpublished when only their answer was lost", async () => {
  const { client, env } = await cliForNewOrg(server);
  const proxy = await lossyProxy(server.url, () => true);
  const { code, stderr } = await runCli(["send"], { env: { ...env, INTURN_URL: proxy.url }, input: rows([1, 2, 3]) });
  expect(code).toBe(1);
  expect(stderr).toContain("Lines 1 to 3 may have been published");
  expect(await feed(client)).toEqual([1, 2, 3]);
});

it("explains a type with no data", async () => {
  const { run } = await cliForNewOrg(server);
  expect(await run("send", "invoice.paid")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("give its type and data"),
  });
});

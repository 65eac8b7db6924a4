import { Webhook } from "standardwebhooks";
import { expect, it } from "vitest";
import { localHttp } from "../client/local-http.js";
import { collect, sharedServer } from "../client/server.js";
import { jsonLines, runCli } from "./run-cli.js";

const server = sharedServer();
const secret = "a-secret-they-already-have";
const url = "http://127.0.0.1:9/hooks";
const org = (uid: string) => ({ kind: "org", uid, name: uid, allow_private: true });
const webhook = (org: string, uid: string, fields = {}) => ({
  kind: "webhook",
  org,
  uid,
  url,
  events: ["*"],
  secret,
  ...fields,
});

function runImport(rows: unknown[] | string, ...flags: string[]) {
  const input = typeof rows === "string" ? rows : jsonLines(rows);
  return runCli(["import", "-", ...flags], { env: { INTURN_URL: server.url, INTURN_API_KEY: server.key }, input });
}

const everything = ({ client } = server) =>
  Promise.all([client.orgs.list(), client.webhooks.list({ all_orgs: true }), client.auditLog.list()].map(collect));

it("changes nothing in a dry run or a second run, and only what differs in a third", async () => {
  const app = await localHttp();
  const rows = (token: string) => [
    webhook("one", "plain", { url: ` ${url.toUpperCase()}`, retry_schedule: "1m, 2h", header_prefix: null }),
    webhook("one", "hidden", { url: app.url, headers: { "X-Token": token }, first_sequence: 70 }),
    webhook("one", "off", { url: url.replace("//", "//user:password@"), active: false, batch: { max_events: 9 } }),
    { ...org("one"), admin_emails: ["ops@example.com"] },
  ];
  const before = await everything();
  expect((await runImport(rows("first"), "--dry-run")).stdout).toContain(
    "Orgs: 1 created, 0 updated, 0 unchanged. Webhooks: 3 created",
  );
  expect(await everything()).toEqual(before);

  expect((await runImport(rows("first"))).code).toBe(0);
  const imported = await everything();
  expect(imported[1]).toContainEqual(
    expect.objectContaining({ uid: "off", status: "disabled", batch: { max_events: 9 } }),
  );
  expect((await runImport(rows("first"), "--dry-run")).stdout).toContain(
    "0 updated, 1 unchanged, 2 with hidden values",
  );
  expect((await runImport(rows("first"))).stdout).toBe(
    "Orgs: 0 created, 0 updated, 1 unchanged. Webhooks: 0 created, 0 updated, 3 unchanged.\n",
  );
  expect(await everything()).toEqual(imported);

  expect((await runImport(rows("second"))).stdout).toContain("Webhooks: 0 created, 1 updated, 2 unchanged.");
  await server.client.forOrg("one").webhooks.test("hidden");
  expect(app.seen[0]!.headers["x-token"]).toBe("second");
});

it("names every bad line, quotes no secret, and changes nothing", async () => {
  const before = await everything();
  const rows = jsonLines([
    org("two"),
    org("two"),
    webhook("nobody", "a"),
    webhook("two", "b", { event: [] }),
    webhook("two", "c", { secret: `${secret}\n${secret}` }),
    webhook("two", "d", { retry_schedule: "soon" }),
    { ...webhook("two", "e"), uid: undefined },
    { uid: "f" },
    webhook("two", "g", { description: "a\0b" }),
  ]);
  const { code, stderr } = await runImport(`${rows}{"secret": ${secret}}\n`);
  expect(code).toBe(1);
  const expected = [
    "Line 1 has the same",
    "nobody",
    "`event` is not known",
    "secret holds",
    "retry_schedule",
    "`uid` is required",
    "`kind`",
    "`description` holds a NUL",
    "not valid JSON",
  ];
  expect(stderr.trimEnd().split("\n")).toEqual([
    ...expected.map((cause, index) => expect.stringMatching(`^Line ${index + 2}: .*${cause}`)),
    "error: 9 lines to fix. Nothing was changed.",
  ]);
  expect(stderr).not.toContain(secret.slice(0, 8));
  expect(await everything()).toEqual(before);
});

it("imports the rest when the server refuses a line, and prints the secrets that it made", async () => {
  const rows = [
    org("open"),
    { ...org("closed"), allow_private: false },
    webhook("closed", "a"),
    webhook("open", "b", { secret: undefined }),
  ];
  const before = await everything();
  expect(await runImport(rows, "--dry-run")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^Line 3: url .*\nerror: 1 line would/),
  });
  expect(await everything()).toEqual(before);
  const { code, stdout, stderr } = await runImport(rows, "--json");
  const [generated, summary] = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Line 3: /m);
  expect(generated).toMatchObject({ org: "open", uid: "b", secret: expect.stringMatching(/^whsec_/) });
  expect(summary).toMatchObject({ orgs: { created: 2 }, webhooks: { created: 1 }, refusals: [{ line: 3 }] });
});

it("takes a number for a uid, null for no value, and a short secret with a warning", async () => {
  const rows = [
    { ...org("77"), uid: 77, admin_emails: null },
    { ...webhook("77", "", { secret: null, active: null, first_sequence: null }), org: 77, uid: 1041 },
    webhook("77", "short", { secret: "0123456789" }),
  ];
  const { code, stdout, stderr } = await runImport(rows);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout.split("\n")[0]!)).toMatchObject({ org: "77", uid: "1041", secret: expect.any(String) });
  expect(stderr).toMatch(/^warning: Line 3: secret has fewer than 16/m);
  expect((await runImport(jsonLines([webhook("77", "N")]).replace('"N"', "9007199254740993"))).stderr).toContain(
    "in quotes",
  );
});

it("refuses a webhook past its org's limit before anything changes", async () => {
  const { stderr } = await runImport([
    org("full"),
    ...Array.from({ length: 1001 }, (_, n) => webhook("full", `w${n}`)),
  ]);
  expect(stderr).toBe(
    "Line 1002: An org may have at most 1000 webhooks.\nerror: 1 line to fix. Nothing was changed.\n",
  );
});

it("foresees the limit on an org's settings, with what the org has already", async () => {
  const filter = { "data.text": "x".repeat(64_000) };
  const large = Array.from({ length: 66 }, (_, n) => webhook("wide", `w${n}`, { filter }));
  expect((await runImport([org("wide"), ...large.slice(0, 30)])).code).toBe(0);
  const { stderr } = await runImport([...large.slice(20), webhook("wide", "small")], "--dry-run");
  expect(stderr).toMatch(/^Line 46: The settings .* 4 MiB in all.*\nerror: 1 line to fix/);
  expect((await runImport(large.slice(20, 65))).code).toBe(0);
});

it.each([
  ["YAML", "webhooks:\n  - uid: a\n    url: https://example.com\n".repeat(30)],
  ["one JSON object", JSON.stringify({ data: [webhook("a", "b"), webhook("a", "c")] }, null, 2)],
  ["a broken array", `[\n{"secret": ${secret}}]`],
  ["UTF-16", Buffer.from("\ufeffuid,url\n", "utf16le")],
])("says in one line which formats it reads, given %s", async (_, input) => {
  const { code, stderr } = await runCli(["import", "-"], {
    env: { INTURN_URL: server.url, INTURN_API_KEY: server.key },
    input,
  });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: .*JSON Lines, a JSON array, and CSV.*\n$/);
  expect(stderr).not.toContain(secret.slice(0, 8));
});

it("says when a secret differs from the stored one, and rotates to it when asked", async () => {
  const [app, { uid, client }] = [await localHttp(), await server.newOrg()];
  const [old, next] = [1, 2].map((byte) => `whsec_${Buffer.alloc(24, byte).toString("base64")}`) as [string, string];
  const run = (secret: string, ...flags: string[]) =>
    runImport([webhook(uid, "w", { url: app.url, secret })], ...flags);
  await run(old);
  expect((await run(next)).stderr).toMatch(/^warning: Line 1: w of .* has another secret.*--replace-secrets/);
  expect((await run(next, "--replace-secrets")).stdout).toContain("Webhooks: 0 created, 1 updated");
  expect(await run(next)).toMatchObject({ stderr: "", stdout: expect.stringContaining("0 updated, 1 unchanged.") });
  await client.webhooks.test("w");
  for (const secret of [old, next]) new Webhook(secret).verify(app.seen[0]!.body, app.seen[0]!.headers);
});

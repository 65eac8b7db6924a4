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
    webhook("one", "off", { url: url.replace("//", "//user:password@"), active: false }),
    { ...org("one"), admin_emails: ["ops@example.com"] },
  ];
  const before = await everything();
  expect((await runImport(rows("first"), "--dry-run")).stdout).toContain(
    "Orgs: 1 created, 0 updated, 0 unchanged. Webhooks: 3 created",
  );
  expect(await everything()).toEqual(before);

  expect((await runImport(rows("first"))).code).toBe(0);
  const imported = await everything();
  expect(imported[1]).toContainEqual(expect.objectContaining({ uid: "off", status: "disabled" }));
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
    webhook("two", "c", { secret: "short" }),
    webhook("two", "d", { retry_schedule: "soon" }),
    { ...webhook("two", "e"), uid: undefined },
    { uid: "f" },
  ]);
  const { code, stderr } = await runImport(`${rows}{"secret": ${secret}}\n`);
  expect(code).toBe(1);
  const expected = [
    "Line 1 has the same",
    "nobody",
    "`event` is not known",
    "secret must",
    "retry_schedule",
    "`uid` is required",
    "`kind`",
    "not valid JSON",
  ];
  expect(stderr.trimEnd().split("\n")).toEqual([
    ...expected.map((cause, index) => expect.stringMatching(`^Line ${index + 2}: .*${cause}`)),
    "error: 8 lines to fix. Nothing was changed.",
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

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readImportFile } from "#dist/cli/import/read-file";
import { localHttp } from "../client/local-http.js";
import { sharedServer } from "../client/server.js";
import { codeBlocks } from "../client/user-project.js";
import { temporaryFolder } from "../receiver/support.js";
import { runCli } from "./run-cli.js";

const server = sharedServer();
const URL = "https://example.com/a?b=1";
const ROW = {
  kind: "webhook",
  uid: "007",
  url: URL,
  events: ["order.paid", "orders/create"],
  active: false,
  rate_limit: 0.5,
  headers: { "X-Team": "a,b" },
};

function read(text: string, options = {}) {
  const path = join(temporaryFolder(), "webhooks");
  writeFileSync(path, text);
  return readImportFile(path, options);
}

const HEADERS = '"{""X-Team"": ""a,b""}"';

it.each([
  [
    "psql",
    `id,url,events,active,rate_limit,headers,secret,created_at\n007,${URL},"{order.paid,orders/create}",f,0.5,${HEADERS},,2026-01-01\n`,
  ],
  [
    "mysql",
    `id\turl\tevent_types\tenabled\trate_limit\theaders\tsecret\n007\t${URL}\t["order.paid", "orders/create"]\t0\t0.50\t{"X-Team": "a,b"}\tNULL\n`,
  ],
  [
    "a spreadsheet",
    `\ufeffsep=;\r\nWebhooks;;\r\n\r\nUID; URL ;Event Types;Active;Rate limit;Headers;\r\n;;;;;;\r\n007; ${URL} ;order.paid, orders/create;FALSE;0,5;${HEADERS};\r\n`,
  ],
  [
    "sqlite3 -json",
    JSON.stringify([
      {
        id: "007",
        url: URL,
        events: "order.paid orders/create",
        isActive: 0,
        rateLimit: 0.5,
        headers: '{"X-Team":"a,b"}',
        secret: null,
      },
    ]),
  ],
  ["an array of rows", `\ufeff${JSON.stringify([ROW], null, 2)}`],
])("reads a table as %s writes it", async (_, text) => {
  const { rows, problems } = await read(text);
  expect([rows.map((row) => row.value), problems]).toEqual([[ROW], []]);
});

it.each([
  [`7,${URL},*,1.500`, "thousands or a fraction"],
  [`1.04E+15,${URL},*,1`, "a spreadsheet has rewritten"],
  [`1041.0,${URL},*,1`, "a spreadsheet has rewritten"],
  [`7,${URL},a.b,c.d,1`, "do not line up"],
  [`7,${URL}`, "do not line up"],
])("names the line of %s, which it would have to guess at", async (line, cause) => {
  const { problems } = await read(`uid,url,events,rate_limit\r\n6,${URL},"a\r\nb",1\r\n\r\n${line}\r\n`);
  expect(problems).toEqual([{ line: 5, problem: expect.stringContaining(cause) }]);
});

it("refuses columns that it does not know, and an open quote, without quoting a cell", async () => {
  await expect(read(`uid,url,hmac_key,deleted\n1,${URL},x,t`)).rejects.toThrow(/hmac_key, deleted.*--column.*--ignore/);
  await expect(read("")).rejects.toThrow("The file is empty");
  await expect(read(`uid,url,URL\n1,${URL},${URL}`)).rejects.toThrow("Two columns give `url`");
  await expect(read(`uid,url,secret\n1,${URL},"hunter2\n`)).rejects.toThrow(
    /^(?!.*hunter2)Line 2 has a stray or unclosed quote/,
  );
});

it("reads the table of docs/moving-in.md", async () => {
  const { rows } = await read(codeBlocks("docs/moving-in.md", "csv")[0]!);
  expect(rows[0].value).toMatchObject({ uid: "1041", org: "acme", events: ROW.events, active: true });
});

it("imports a table under its own headings, with the orgs that it names", async () => {
  const [app, { uid, client }] = [await localHttp(), await server.newOrg()];
  const env = { INTURN_URL: server.url, INTURN_API_KEY: server.key };
  const input = `id,account,endpoint,events,hmac_key,notes\n1041,${uid},${app.url},*,the-secret-they-have,x\n1042,new,https://hooks.invalid,*,the-secret-they-have,y\n`;
  const columns = ["org=account", "url=endpoint", "secret=hmac_key"].flatMap((column) => ["--column", column]);
  const run = async () => (await runCli(["import", "-", ...columns, "--ignore", "notes"], { env, input })).stdout;
  expect(await run()).toBe("Orgs: 1 created, 0 updated, 0 unchanged. Webhooks: 2 created, 0 updated, 0 unchanged.\n");
  expect(await run()).toContain("Webhooks: 0 created, 0 updated, 2 unchanged.");
  const misspelt = await runCli(["import", "-"], { env, input: `uid,org,url,events\n1,NEW,${app.url},*\n` });
  expect(misspelt.stderr).toContain("Line 2: The org NEW looks like new.");
  expect(await client.webhooks.test("1041")).toMatchObject({ ok: true });
});

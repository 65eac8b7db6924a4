import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { beforeAll, expect, it } from "vitest";
import { sharedServer } from "../client/server.js";
import { userProject } from "../client/user-project.js";
import { runCli } from "./run-cli.js";

const server = sharedServer();
const types = (args: string[], input?: string) =>
  runCli(["events", "types", ...args], { env: { INTURN_URL: server.url, INTURN_API_KEY: server.key }, input });

const line = {
  type: "object",
  required: ["sku"],
  properties: {
    sku: { type: "string", description: "A code */ with a | bar,\nand <b>two</b> `<lines>`." },
    parts: { type: "array", items: { $ref: "#/definitions/line" } },
  },
};
const order = {
  $schema: "http://json-schema.org/draft-07/schema#",
  $id: "https://example.com/order",
  type: "object",
  required: ["lines", "at"],
  properties: {
    lines: { type: "array", items: { $ref: "#/definitions/line" } },
    at: { type: "array", items: [{ type: "number" }, { type: "number" }], additionalItems: false, minItems: 2 },
    status: { anyOf: [{ enum: ["open", "paid"] }, { type: "null" }] },
    "x-tags": { type: "object", additionalProperties: { type: "boolean" } },
  },
  definitions: { line },
};
const FITTING = { lines: [{ sku: "a", parts: [{ sku: "b" }] }], at: [1, 2], status: null };
const BREAKING = [
  { lines: [{ sku: "a", parts: [{}] }] },
  { at: [1, 2, 3] },
  { status: "lost" },
  { "x-tags": { a: 1 } },
];
const CATALOG = `[
  ${JSON.stringify({ name: "orders/create", description: "An **order**.", schema: order, example: FITTING })},
  {"name": "orders.create", "deprecated": true, "schema": {"maximum": 9007199254740993}, "example": 9007199254740993},
  {"name": "__proto__"}, {"name": "3ds.done"}
]`;

beforeAll(() => server.client.eventTypes.declare("kept"));

it("pushes a whole catalog, or nothing of a bad one, and takes back what it prints", async () => {
  const bad = await types(["--push", "-"], '[{"name": "fine"}, {"name": "bad", "schema": {"type": "text"}}]');
  expect(bad).toMatchObject({ code: 1, stderr: expect.stringMatching(/of bad .*`type` must be/) });
  expect((await types(["--push", "-"], "name: yaml")).stderr).toContain("must be a JSON list");
  expect((await server.client.eventTypes.list()).data).toHaveLength(1);

  expect((await types(["--push", "-"], `\uFEFF${CATALOG}`)).stdout).toBe("Declared 4 event types.\n");
  const { stdout } = await types(["--json"]);
  expect(stdout).toContain('"schema":{"maximum":9007199254740993},"example":9007199254740993');
  expect((await types(["--push", "-"], stdout)).stdout).toBe("Declared 5 event types.\n");
  expect((await types(["--json"])).stdout).toBe(stdout);
});

it("prints a valid OpenAPI document, whose schemas mean what was declared", async () => {
  const { stdout } = await types(["--format", "openapi", "--wire-format", "raw"]);
  const document = JSON.parse(stdout);
  for (const text of [stdout, (await types(["--format", "openapi"])).stdout])
    expect(await new Validator().validate(JSON.parse(text))).toEqual({ valid: true });
  expect(Object.keys(document.webhooks)).toContain("__proto__");
  expect(document.webhooks["orders.create"].post.deprecated).toBe(true);
  expect(stdout).toContain('"maximum": 9007199254740993');
  const { $ref } = document.webhooks["orders/create"].post.requestBody.content["application/json"].schema;
  const fits = new Ajv2020({ strict: false }).compile({ $ref, components: document.components });
  expect([{}, ...BREAKING].map((change) => fits({ ...FITTING, ...change }))).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
});

it("prints a reference page that names no product", async () => {
  const { stdout } = await types(["--format", "markdown", "--title", "Acme events"]);
  for (const part of [
    "# Acme events\n",
    "HMAC-SHA256",
    "| 410 |",
    "### `orders.create`\n\n**Deprecated.**",
    "| `data.lines[].sku` | string | yes | A code */ with a \\| bar, and &lt;b>two&lt;/b> `<lines>`. |",
    "| `data.lines[].parts[]` | object |  | (like data.lines\\[\\]) |",
    '| `data.status` | string or null |  | (one of "open", "paid") |',
    "```json\n9007199254740993\n```",
  ])
    expect(stdout).toContain(part);
  expect(stdout).not.toMatch(/inturn/i);
});

it("prints an event map that the client and the kit take, and that catches mistakes", async () => {
  const publish = (change: object) =>
    `client.events.publish({ type: "orders/create", data: ${JSON.stringify({ ...FITTING, ...change })} });`;
  const main = `
    import { createClient } from "inturn/client";
    import { createReceiver } from "inturn/receiver";
    import type { Events } from "./events.mjs";
    const client = createClient<Events>({ url: "" });
    ${publish({})}
    ${BREAKING.map((change) => `// @ts-expect-error\n${publish(change)}`).join("\n")}
    createReceiver<Events>({} as never).on("orders/create", (event) => void event.data.lines[0].sku.trim());`;
  const compilerOptions = { strict: true, module: "nodenext", noEmit: true, skipLibCheck: true, types: [] };
  const cwd = userProject({
    "events.mts": (await types(["--format", "typescript"])).stdout,
    "main.mts": main,
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  expect(spawnSync(resolve("node_modules/.bin/tsc"), { cwd, encoding: "utf8" })).toMatchObject({
    stdout: "",
    status: 0,
  });
});

import { generateTypes } from "openapi-generator";
import { expect, test } from "vitest";
import { compileProject } from "../client/user-project.js";
import { shareServer } from "./harness.js";

const server = shareServer("sqlite");

const PROGRAM = `
  import type { components, operations } from "./api.js";
  type Body<Name extends "createWebhook" | "declareEventType" | "publish"> =
    NonNullable<operations[Name]["requestBody"]>["content"]["application/json"];

  export const webhook: Body<"createWebhook"> = {
    url: "http://127.0.0.1:1/",
    events: ["order.*"],
    format: "svix",
    filter: { "data.total": { $gt: 5 }, type: "order.paid" },
    headers: { "X-Team": "billing" },
    retry_schedule: ["1m"],
    legacy_signature: { header: "X-Sig", signed: "{body}", value: "{digest}", encoding: "hex" },
  };
  export const unsigned: Body<"createWebhook"> = { ...webhook, legacy_signature: false, filter: null };
  export const declaration: Body<"declareEventType"> = { schema: { type: "object" }, example: { total: 1 } };
  export const event: Body<"publish"> = { type: "order.paid", object: { type: "order", id: 7 }, data: { total: 1 } };
  export const condition = (read: components["schemas"]["Webhook"]): unknown => read.filter?.["data.total"];
  // @ts-expect-error
  export const wrong: Body<"createWebhook"> = { ...webhook, format: "xml" };
`;

test("openapi-typescript gives types in which real calls can be written", async () => {
  const types = await generateTypes(structuredClone(server.document));
  expect(
    types.match(/.*Record<string, never>.*/g)?.filter((line) => !/\$defs|"application\/json"/.test(line)) ?? [],
  ).toEqual([]);
  const folder = compileProject({ "api.ts": types, "main.mts": PROGRAM }, { types: [] });
  const { webhook, unsigned, declaration, event } = await import(`${folder}/main.mjs`);
  await server.api.put("/v1/event-types/order.paid", declaration);
  for (const each of [webhook, unsigned])
    expect(await server.api.post("/v1/webhooks", each)).toMatchObject({ ...each, headers: { "X-Team": "[redacted]" } });
  expect(await server.api.post("/v1/events", event)).toMatchObject({ type: "order.paid" });
});

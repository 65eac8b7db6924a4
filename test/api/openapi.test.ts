import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { WIRE_FORMATS } from "#dist/protocol/wire-settings";
import { refusal, shareServer } from "./harness.js";

const server = shareServer("sqlite");

test("the document is valid OpenAPI 3.1, and its schemas are valid JSON Schema", async () => {
  const validator = new Validator();
  expect(await validator.validate(structuredClone(server.document))).toEqual({ valid: true });
  expect(validator.version).toBe("3.1");
  expect(Object.keys(server.document.webhooks)).toEqual([...WIRE_FORMATS]);
  const ajv = new Ajv2020();
  JSON.stringify(validator.resolveRefs(), (key, value) => {
    if (key === "schema") ajv.validateSchema(value, true);
    return value;
  });
});

test("the check that every answer goes through can fail", async () => {
  const check = (body: object, status: number) =>
    server.checks.answerFits("post", "/v1/events", Response.json(body, { status }));
  await expect(check({ id: "evt_1", type: "a", created_at: "soon" }, 202)).rejects.toThrow(/date-time/);
  await expect(check({}, 200)).rejects.toThrow(/undocumented/);
});

test.each([
  ["GET", "/v1/nothing", {}, refusal(404, "not_found", "/docs")],
  ["GET", "/v1/webhooks/%zz", {}, refusal(400, "unreadable_request")],
  ["GET", "/v1/webhooks/%00", {}, refusal(422, "invalid_field", "NUL")],
  ["GET", "/v1/webhooks/a/deliveries/one", {}, refusal(422, "invalid_field", "delivery_id")],
  ["GET", "/v1/me", { authorization: "Basic YTpi" }, refusal(401, "unauthorized", "Bearer")],
  ["GET", "/v1/me", { "x-large": "x".repeat(20_000) }, refusal(413, "too_large", /headers.*16 KiB/)],
])("%s %s is refused as a problem", async (method, path, headers, expected) => {
  const answer = await server.api.request(method, path, undefined, { headers });
  expect(answer).toMatchObject(expected);
  expect(answer.headers.get("content-type")).toBe("application/problem+json");
});

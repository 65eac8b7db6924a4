import type { CatalogEntry } from "../../client/index.js";
import { DELIVERY_ANSWERS } from "../../protocol/api/wire-formats.js";
import { isJsonObject, type JsonObject, parseExact, stringifyExact } from "../../protocol/exact-json.js";
import { indentJson } from "../../protocol/raw-json.js";
import { HOLD_NAMED_SCHEMAS, HOLD_SCHEMAS, itemSchemas, REFERENCES } from "../../protocol/schema-document.js";
import type { Envelope } from "./envelope.js";
import { RECEIVING_GUIDE } from "./receiving-guide.js";
import { type Convert, SharedSchemas } from "./shared-schemas.js";

/** These serve references, which now all lead to components. */
const DROPPED = new Set([
  ...["$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$defs", "definitions"],
  ...REFERENCES,
]);

const reference = (name: string) => ({ $ref: `#/components/schemas/${name}` });

/** Says in the words of 2020-12, which OpenAPI 3.1 speaks, what older drafts and OpenAPI 3.0 say in theirs. */
function modernize(given: JsonObject, draft: number): JsonObject {
  const { additionalItems: _, dependencies, nullable, ...schema } = given;
  const { leading, rest } = itemSchemas(given, draft);
  Object.assign(schema, { prefixItems: leading.length > 0 ? leading : undefined, items: rest });
  if (nullable && schema.type) schema.type = [...new Set([schema.type, "null"].flat())];
  for (const [name, need] of Object.entries(dependencies ?? {})) {
    const keyword = Array.isArray(need) ? "dependentRequired" : "dependentSchemas";
    schema[keyword] = { ...(schema[keyword] as JsonObject), [name]: need };
  }
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" })) {
    if (typeof schema[flag] === "boolean") schema[flag] = schema[flag] ? schema[bound] : undefined;
  }
  return schema;
}

const toComponent: Convert<unknown> = (given, context) => {
  if (!isJsonObject(given)) return given;
  const referred = context.refer(given);
  if (referred && context.draft < 2019) return { ...reference(referred), description: given.description };
  const convert = (part: unknown): unknown =>
    Array.isArray(part) ? part.map(convert) : toComponent(part as JsonObject, context);
  const members = Object.entries(modernize(given, context.draft)).flatMap(([keyword, value]) => {
    if (DROPPED.has(keyword) || value === undefined) return [];
    if (!HOLD_NAMED_SCHEMAS.has(keyword)) return [[keyword, HOLD_SCHEMAS.has(keyword) ? convert(value) : value]];
    const named = Object.entries(value as JsonObject).map(([name, part]) => [name, convert(part)]);
    return [[keyword, Object.fromEntries(named)]];
  });
  return { ...(referred && reference(referred)), ...Object.fromEntries(members) };
};

function operationOf(entry: CatalogEntry, dataName: string, { mediaType, body, headers }: Envelope) {
  const data = { ...reference(dataName), examples: entry.example_text ? [parseExact(entry.example_text)] : undefined };
  const type = { type: "string", const: entry.name };
  // Left open, since receivers are told to expect new fields.
  const schema = body
    ? { type: "object", required: body.required, properties: { ...body.properties, type, data } }
    : data;
  return {
    operationId: entry.name,
    summary: entry.name,
    description: entry.description ?? undefined,
    deprecated: entry.deprecated || undefined,
    parameters: headers.map((header) => ({ $ref: `#/components/parameters/${header.name}` })),
    requestBody: { required: true, content: { [mediaType]: { schema } } },
    responses: DELIVERY_ANSWERS,
  };
}

/** An OpenAPI 3.1 document with a webhook for each type. */
export function catalogAsOpenApi(catalog: CatalogEntry[], title: string, envelope: Envelope): string {
  const schemas = new SharedSchemas(toComponent);
  const webhooks = catalog.map((entry) => [entry.name, { post: operationOf(entry, schemas.add(entry), envelope) }]);
  const parameters = envelope.headers.map(({ name, description }) => [
    name,
    { name, in: "header", description, required: true, schema: { type: "string" } },
  ]);
  const document = {
    openapi: "3.1.0",
    info: { title, version: "1", description: RECEIVING_GUIDE },
    webhooks: Object.fromEntries(webhooks),
    components: { parameters: Object.fromEntries(parameters), schemas: Object.fromEntries(schemas.byName) },
  };
  return indentJson(stringifyExact(document));
}

import { type TObject, type TSchema, Type } from "@sinclair/typebox";
import { Exact, ProblemBody } from "../protocol/api/common.js";
import type { Operation } from "../protocol/api/operation.js";
import { operationsByTag } from "../protocol/api/operations.js";
import { DELIVERY_ANSWERS, DELIVERY_FORMATS, mediaTypeOf } from "../protocol/api/wire-formats.js";
import { forCustomers } from "../protocol/brand.js";
import { PROBLEM_TYPE } from "./problems.js";

const ORG_HEADER =
  "For operators: the uid of the org that the call is for. It may be left out while `default` is the only org.";
const KEY_HEADER = "A repeat within 24 hours gives the first answer, and has no further effect.";

function parameters(where: "path" | "query" | "header", schema: TObject | undefined) {
  return Object.entries(schema?.properties ?? {}).map(([name, property]) => ({
    name,
    in: where,
    required: schema?.required?.includes(name) ?? false,
    description: property.description,
    schema: property,
  }));
}

const isForOrgs = ({ access }: Operation) => access !== "public" && Boolean(access.admin ?? access.viewer);

/** What is left of a document's words and parameters for those who hold an org's key. */
function withoutOperatorParts(document: object): object {
  const operatorOnly = ["Inturn-Org", "all_orgs"];
  return JSON.parse(JSON.stringify(document), (key, value) => {
    if (key === "description" && typeof value === "string") return forCustomers(value);
    if (key !== "parameters" || !Array.isArray(value)) return value;
    return value.filter(({ name }) => !operatorOnly.includes(name));
  });
}

function describeAccess({ access }: Operation, customers: boolean): string {
  if (access === "public") return "Needs no key.";
  return `For: ${Object.entries(access)
    .filter(([role]) => !customers || role !== "operator")
    .map(([role, scopes]) => `${role} with ${scopes.map((scope) => `\`${scope}\``).join(" or ")}`)
    .join("; ")}.`;
}

/**
 * The OpenAPI 3.1 document. Schemas with a title are listed once, under `components`. For `customers` it has only
 * what an org's key can call.
 */
export function openApiDocument(version: string, { title = "Inturn", customers = false } = {}): object {
  const schemas: Record<string, unknown> = {};
  const linked = (schema: unknown): unknown => {
    if (typeof schema !== "object" || schema === null) return schema;
    if (Array.isArray(schema)) return schema.map(linked);
    const copy = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, linked(value)]));
    // Generators take an object with no word on its members for an empty one.
    if ([copy.type].flat().includes("object") && !copy.properties) copy.additionalProperties ??= true;
    // A nullable copy of a titled schema is not that schema.
    if (typeof copy.title !== "string" || copy.type !== "object") return copy;
    schemas[copy.title] = copy;
    return { $ref: `#/components/schemas/${copy.title}` };
  };
  const content = (schema: TSchema, type = "application/json") => ({ content: { [type]: { schema: linked(schema) } } });
  const problem = { description: "A refusal, or a fault.", ...content(ProblemBody, PROBLEM_TYPE) };

  const describe = (operationId: string, tag: string, operation: Operation) => {
    const headers = Exact({
      ...(operation.org !== "none" && { "Inturn-Org": Type.Optional(Type.String({ description: ORG_HEADER })) }),
      ...(operation.method === "POST" && {
        "Idempotency-Key": Type.Optional(Type.String({ description: KEY_HEADER })),
      }),
    }) as TObject;
    const { body, response, summary } = operation;
    return {
      operationId,
      tags: [tag],
      summary,
      description: [operation.description, describeAccess(operation, customers)].filter(Boolean).join("\n\n"),
      ...(operation.access === "public" && { security: [] }),
      parameters: [
        ...parameters("path", operation.params),
        ...parameters("query", operation.query),
        ...parameters("header", headers),
      ],
      requestBody: body && { required: (body.required?.length ?? 0) > 0, ...content(body) },
      responses: { [operation.status]: { description: "Done.", ...(response && content(response)) }, default: problem },
    };
  };

  const tags = new Set<string>();
  const paths: Record<string, Record<string, unknown>> = {};
  for (const [tag, group] of Object.entries(operationsByTag)) {
    for (const [name, operation] of Object.entries(group) as [string, Operation][]) {
      if (customers && !isForOrgs(operation)) continue;
      tags.add(tag);
      paths[operation.path] = {
        ...paths[operation.path],
        [operation.method.toLowerCase()]: describe(name, tag, operation),
      };
    }
  }
  const webhooks = Object.entries(DELIVERY_FORMATS).map(([format, described]) => {
    const { summary, headers, body } = described;
    const post = {
      operationId: `${format}Delivery`,
      summary,
      security: [],
      parameters: parameters("header", headers),
      requestBody: { required: true, ...content(body, mediaTypeOf(described)) },
      responses: DELIVERY_ANSWERS,
    };
    return [format, { post }];
  });

  const document = {
    openapi: "3.1.0",
    info: {
      title,
      version,
      description: `${customers ? "Manage" : "Publish events, manage"} webhooks, and read what was delivered.`,
      license: { name: "MIT", identifier: "MIT" },
    },
    servers: [{ url: "." }],
    security: [{ key: [] }],
    tags: [...tags].map((name) => ({ name })),
    paths,
    webhooks: Object.fromEntries(webhooks),
    components: { schemas, securitySchemes: { key: { type: "http", scheme: "bearer" } } },
  };
  return customers ? withoutOperatorParts(document) : document;
}

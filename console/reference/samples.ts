import { shellQuoted } from "../ui/format.js";
import { type Entry, type Schema, schemaOf } from "./document.js";

const STRINGS_BY_NAME = new Map([
  ["type", "invoice.paid"],
  ["events", "invoice.*"],
  ["url", "https://example.com/webhooks"],
  ["since", "2026-01-31"],
  ["admin_emails", "ops@example.com"],
]);

/** A value of the schema's shape. For a request, it has only the fields that must be given. */
export function sample(schema: Schema, requiredOnly: boolean, name = ""): unknown {
  if (schema.examples) return schema.examples[0];
  const variant = (schema.anyOf ?? schema.oneOf)?.[0];
  if (variant) return sample(variant, requiredOnly, name);
  if (schema.enum || "const" in schema) return schema.enum?.[0] ?? schema.const;
  switch ([schema.type].flat()[0]) {
    case "string":
      return schema.format === "date-time" ? "2027-01-31T09:30:00.000Z" : (STRINGS_BY_NAME.get(name) ?? "string");
    case "integer":
    case "number":
      return schema.minimum ?? 1;
    case "boolean":
      return false;
    case "array":
      return [sample(schema.items ?? {}, requiredOnly, name)];
    default:
      return Object.fromEntries(
        Object.entries(schema.properties ?? {})
          .filter(([field]) => !requiredOnly || schema.required?.includes(field))
          .map(([field, child]) => [field, sample(child, requiredOnly, field)]),
      );
  }
}

/** `/orgs/{uid}` becomes `/orgs/$ORG_UID`: a variable is named for its thing, since `$UID` alone is bash's own. */
function withVariables(path: string): string {
  return path.replace(/([\w-]+)\/\{(\w+)\}/g, (_, things: string, name: string) => {
    const thing = things.replace(/ies$/, "y").replace(/s$/, "").replaceAll("-", "_");
    return `${things}/$${(name.includes("_") ? name : `${thing}_${name}`).toUpperCase()}`;
  });
}

/** `keyVariable` is the shell variable that holds the reader's API key. */
export function curlCommand(entry: Entry, baseUrl: string, keyVariable: string): string {
  const { method, path = "", security, parameters = [], requestBody } = entry;
  const body = schemaOf(requestBody);
  const json = body && JSON.stringify(sample(body, true), null, 2).replaceAll("\n", "\n  ");
  const query = parameters
    .filter((parameter) => parameter.in === "query" && parameter.required)
    .map(({ name, schema = {} }) => [name, String(sample(schema, true, name))]);
  const url = baseUrl + withVariables(path).slice(1) + (query.length > 0 ? `?${new URLSearchParams(query)}` : "");
  const needsKey = security?.length !== 0;
  // The one call that needs no key in its header takes it as its token.
  const data = json && (needsKey ? shellQuoted(json) : `"{\\"token\\": \\"$${keyVariable}\\"}"`);
  return [
    `curl ${method === "GET" ? "" : `-X ${method} `}"${url}"`,
    needsKey && `-H "Authorization: Bearer $${keyVariable}"`,
    parameters.some(({ name }) => name.toLowerCase() === "inturn-org") && '-H "Inturn-Org: $ORG_UID"',
    ...(data ? ['-H "Content-Type: application/json"', `-d ${data}`] : []),
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

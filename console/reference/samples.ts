import { type Entry, type Schema, schemaOf } from "./document.js";

const STRINGS_BY_NAME: Record<string, string> = {
  type: "invoice.paid",
  events: "invoice.*",
  url: "https://example.com/webhooks",
  since: "2027-01-31",
  admin_emails: "ops@example.com",
};

/** A value of the schema's shape. For a request, it has only the fields that must be given. */
export function sample(schema: Schema, requiredOnly: boolean, name = ""): unknown {
  const variant = (schema.anyOf ?? schema.oneOf)?.[0];
  if (variant) return sample(variant, requiredOnly, name);
  if (schema.enum || "const" in schema) return schema.enum?.[0] ?? schema.const;
  switch ([schema.type].flat()[0]) {
    case "string":
      return schema.format === "date-time" ? "2027-01-31T09:30:00.000Z" : (STRINGS_BY_NAME[name] ?? "string");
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

export function curlCommand({ method, path = "", security, parameters, requestBody }: Entry, baseUrl: string): string {
  const body = schemaOf(requestBody);
  const json = body && JSON.stringify(sample(body, true), null, 2).replaceAll("\n", "\n  ");
  const url = baseUrl + path.slice(1).replace(/\{(\w+)\}/g, (_, name: string) => `$${name.toUpperCase()}`);
  return [
    `curl ${method === "GET" ? "" : `-X ${method} `}"${url}"`,
    security?.length !== 0 && '-H "Authorization: Bearer $INTURN_API_KEY"',
    parameters?.some(({ name }) => name.toLowerCase() === "inturn-org") && '-H "Inturn-Org: $ORG"',
    ...(json ? ['-H "Content-Type: application/json"', `-d '${json}'`] : []),
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

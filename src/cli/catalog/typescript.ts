import type { CatalogEntry } from "../../client/index.js";
import { ExactNumber, isJsonObject, type JsonObject, stringifyExact } from "../../protocol/exact-json.js";
import { itemSchemas, type Schema } from "../../protocol/schema-document.js";
import { type Convert, SharedSchemas } from "./shared-schemas.js";

type Context = Parameters<Convert<string>>[1];

const indent = (text: string) => text.replace(/^(?=.)/gm, "  ");

function comment(description: unknown, deprecated: unknown): string {
  const lines = [description, deprecated && "@deprecated"].filter(Boolean).join("\n").replaceAll("*/", "*\\/");
  if (!lines) return "";
  return lines.includes("\n") ? `/**\n${lines.replace(/^/gm, " * ")}\n */\n` : `/** ${lines} */\n`;
}

function joined(types: string[], operator: "|" | "&"): string {
  const distinct = [...new Set(types)].filter((type) => operator === "|" || type !== "unknown");
  return distinct.length > 1 ? `(${distinct.join(` ${operator} `)})` : (distinct[0] ?? "unknown");
}

function literal(value: unknown): string {
  return value instanceof ExactNumber ? "number" : stringifyExact(value);
}

function objectType(schema: JsonObject, context: Context): string {
  const required = new Set((schema.required ?? []) as string[]);
  const properties = new Map(Object.entries(schema.properties ?? {}));
  for (const name of required) if (!properties.has(name)) properties.set(name, true);
  const members = [...properties].map(([name, own]) => {
    const { description, deprecated } = own as JsonObject;
    const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
    return `${comment(description, deprecated)}${key}${required.has(name) ? "" : "?"}: ${typeOf(own as Schema, context)};`;
  });
  const others = [schema.additionalProperties, ...Object.values(schema.patternProperties ?? {})].filter(Boolean);
  // An index signature must also cover the named members.
  const types = members.length > 0 ? [] : others.map((other) => typeOf(other as Schema, context));
  if (others.length > 0 || members.length === 0) members.push(`[key: string]: ${joined(types, "|")};`);
  return `{\n${indent(members.join("\n"))}\n}`;
}

function arrayType(schema: JsonObject, context: Context): string {
  const { leading, rest = true } = itemSchemas(schema, context.draft);
  const others = `${typeOf(rest, context)}[]`;
  if (leading.length === 0) return others;
  const items = leading.map((item, at) => typeOf(item, context) + (at < Number(schema.minItems) ? "" : "?"));
  const isClosed = rest === false || Number(schema.maxItems) <= leading.length;
  return `[${[...items, ...(isClosed ? [] : [`...${others}`])].join(", ")}]`;
}

function ownType(schema: JsonObject, context: Context): string {
  if ("const" in schema) return literal(schema.const);
  if (Array.isArray(schema.enum)) return joined(schema.enum.map(literal), "|");
  const implied = schema.properties || schema.required ? "object" : schema.items || schema.prefixItems ? "array" : [];
  const types = ([schema.type ?? implied].flat() as string[]).map((type) => {
    if (type === "object" || type === "array") return (type === "object" ? objectType : arrayType)(schema, context);
    return type === "integer" ? "number" : type;
  });
  return joined(types.length > 0 && schema.nullable ? [...types, "null"] : types, "|");
}

function typeOf(schema: Schema, context: Context): string {
  if (!isJsonObject(schema)) return schema ? "unknown" : "never";
  const referred = context.refer(schema);
  if (referred && context.draft < 2019) return referred;
  const each = (keyword: string) => ((schema[keyword] ?? []) as Schema[]).map((part) => typeOf(part, context));
  const alternatives = [joined(each("anyOf"), "|"), joined(each("oneOf"), "|")];
  return joined([referred ?? "unknown", ownType(schema, context), ...each("allOf"), ...alternatives], "&");
}

/** The event map that `createClient` and `createReceiver` take. */
export function catalogAsTypeScript(catalog: CatalogEntry[]): string {
  const schemas = new SharedSchemas(typeOf);
  const members = catalog.map(
    (entry) => `${comment(entry.description, entry.deprecated)}${JSON.stringify(entry.name)}: ${schemas.add(entry)};`,
  );
  return [
    "// Generated from the catalog of event types.",
    `export interface Events {\n${indent(members.join("\n"))}\n}`,
    ...[...schemas.byName].map(([name, type]) => `export type ${name} = ${type};`),
  ].join("\n\n");
}

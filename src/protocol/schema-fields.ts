import { isJsonObject, type JsonObject, parseExact, stringifyExact } from "./exact-json.js";
import { itemSchemas, type Schema, SchemaDocument } from "./schema-document.js";

/** One row of the table that shows a schema to people. */
export interface SchemaField {
  /** Such as `data.lines[].sku`. */
  path: string;
  type: string;
  /** Whether the object that holds it always has it. */
  required: boolean;
  /** Markdown. */
  description: string | null;
  /** Allowed values, bounds and the like, in words. */
  rules: string[];
}

/** References can make a small schema describe any number of fields. */
const MOST_FIELDS = 1000;
const MOST_CHOICES = 30;

const RULE_WORDS = {
  minimum: "at least",
  exclusiveMinimum: "more than",
  maximum: "at most",
  exclusiveMaximum: "less than",
  multipleOf: "a multiple of",
  minLength: "fewest characters:",
  maxLength: "most characters:",
  minItems: "fewest items:",
  maxItems: "most items:",
  pattern: "matches",
  format: "format:",
};

/** A schema that has a say in a value: in every case, or only in one of its alternatives. */
interface Part {
  schema: JsonObject;
  always: boolean;
}

const alternativesOf = (schema: JsonObject) => [schema.anyOf ?? [], schema.oneOf ?? []].flat();

function gatherParts(document: SchemaDocument, given: { schema: unknown; always: boolean }[]): Part[] {
  const parts = new Map<JsonObject, Part>();
  function add(schema: unknown, always: boolean): void {
    if (!isJsonObject(schema) || parts.has(schema)) return;
    parts.set(schema, { schema, always });
    const referred = [document.target(schema), document.target(schema, "$dynamicRef")];
    for (const part of [referred, schema.allOf].flat()) add(part, always);
    // Being null instead does not make an object's own fields optional.
    const others = alternativesOf(schema).filter((each) => (each as JsonObject).type !== "null");
    for (const part of alternativesOf(schema)) add(part, always && others.length === 1);
    for (const part of [schema.then, schema.else]) add(part, false);
  }
  for (const { schema, always } of given) add(schema, always);
  return [...parts.values()];
}

function choicesOf(schema: JsonObject): unknown[] {
  return "const" in schema ? [schema.const] : ((schema.enum ?? []) as unknown[]);
}

function typesOf(schema: JsonObject): string[] {
  if (schema.type) return [schema.type, schema.nullable ? "null" : []].flat() as string[];
  if (schema.properties || schema.items) return [schema.properties ? "object" : "array"];
  const valueType = (value: unknown) =>
    value === null ? "null" : Array.isArray(value) ? "array" : typeof (isJsonObject(value) ? value : value?.valueOf());
  return choicesOf(schema).map(valueType);
}

function rulesOf(parts: Part[]): string[] {
  const choices = [...new Set(parts.flatMap(({ schema }) => choicesOf(schema).map(stringifyExact)))];
  const more = choices.length > MOST_CHOICES ? `, and ${choices.length - MOST_CHOICES} more` : "";
  // An alternative that lists no values allows others too.
  const isOpen = parts.some(
    ({ schema, always }) => !always && schema.type && schema.type !== "null" && choicesOf(schema).length === 0,
  );
  const lead = isOpen ? "such as" : choices.length > 1 ? "one of" : "always";
  const rules = choices.length > 0 ? [`${lead} ${choices.slice(0, MOST_CHOICES).join(", ")}${more}`] : [];
  for (const { schema } of parts.filter((part) => part.always)) {
    if (schema.deprecated) rules.unshift("deprecated");
    for (const [keyword, words] of Object.entries(RULE_WORDS)) {
      // Draft 4 makes a bound exclusive with a flag.
      const exclusive = keyword.replace(/^m(?=..imum)/, "exclusiveM") as keyof typeof RULE_WORDS;
      if (keyword in schema && typeof schema[keyword] !== "boolean")
        rules.push(`${schema[exclusive] === true ? RULE_WORDS[exclusive] : words} ${schema[keyword]}`);
    }
  }
  return [...new Set(rules)];
}

/** The schemas of what a value holds, by the end of its path. */
function childrenOf(parts: Part[], draft: number) {
  const children = new Map<string, { schemas: { schema: unknown; always: boolean }[]; required: boolean }>();
  const required = new Set(parts.flatMap(({ schema, always }) => (always ? (schema.required ?? []) : [])));
  for (const { schema, always } of parts) {
    const add = (step: string, child: unknown, isRequired = false) => {
      if (!child) return;
      const { schemas = [] } = children.get(step) ?? {};
      children.set(step, { schemas: [...schemas, { schema: child, always }], required: isRequired });
    };
    const properties = (schema.properties ?? {}) as JsonObject;
    for (const [name, child] of Object.entries(properties)) add(`.${name}`, child, required.has(name));
    for (const name of (schema.required ?? []) as string[])
      if (!Object.hasOwn(properties, name)) add(`.${name}`, true, required.has(name));
    for (const child of [schema.additionalProperties, ...Object.values(schema.patternProperties ?? {})])
      if (isJsonObject(child)) add(".*", child);
    const { leading, rest } = itemSchemas(schema, draft);
    for (const [at, child] of leading.entries()) add(`[${at}]`, child, at < Number(schema.minItems));
    if (isJsonObject(rest)) add("[]", rest);
  }
  return children;
}

/** The fields of an event's `data`, parents first. `complete` is false if there are too many to list. */
export function schemaFields(text: string): { fields: SchemaField[]; complete: boolean } {
  const document = new SchemaDocument(parseExact(text) as Schema);
  const fields: SchemaField[] = [];

  function visit(path: string, parts: Part[], required: boolean, above: Map<JsonObject, string>): void {
    if (fields.length > MOST_FIELDS) return;
    const type = [...new Set(parts.flatMap(({ schema }) => typesOf(schema)))].join(" or ") || "any";
    const description = (parts.find(({ schema }) => schema.description)?.schema.description as string) ?? null;
    const holders = parts.filter((part) => childrenOf([part], document.draft).size > 0).map(({ schema }) => schema);
    const same = holders.every((schema) => above.has(schema)) && holders[0] && above.get(holders[0]);
    fields.push({ path, type, required, description, rules: same ? [`like ${same}`] : rulesOf(parts) });
    if (same) return;
    const below = new Map([...holders.map((schema) => [schema, path] as const), ...above]);
    for (const [step, child] of childrenOf(parts, document.draft))
      visit(path + step, gatherParts(document, child.schemas), child.required, below);
  }

  visit("data", gatherParts(document, [{ schema: document.root, always: true }]), true, new Map());
  return { fields: fields.slice(0, MOST_FIELDS), complete: fields.length <= MOST_FIELDS };
}

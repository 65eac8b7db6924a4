import { isJsonObject, type JsonObject } from "./exact-json.js";

export type Schema = JsonObject | boolean;

/** Drafts of JSON Schema, by numbers that rise with them. */
export const DRAFTS = { "draft-04": 4, "draft-06": 6, "draft-07": 7, "draft/2019-09": 2019, "draft/2020-12": 2020 };

/** The keywords that hold a schema or a list of them, and those that hold schemas by name. */
export const HOLD_SCHEMAS = new Set([
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"],
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
]);
export const HOLD_NAMED_SCHEMAS = new Set([
  ...["properties", "patternProperties", "dependentSchemas", "dependencies"],
  ...["$defs", "definitions"],
]);
export const REFERENCES = ["$ref", "$dynamicRef", "$recursiveRef"] as const;

const ROOT_URI = "schema:/";
/** Stands for the drafts' own schemas, to which a schema refers when a part of the data is itself a schema. */
const ANY_SCHEMA = { type: ["object", "boolean"] };

/** The draft that a `$schema` names, if it is a known one. */
export function draftNamed(uri: unknown): number | undefined {
  if (typeof uri !== "string") return undefined;
  const name = /^https?:\/\/json-schema\.org\/(?:(.+)\/)?schema#?$/.exec(uri);
  if (name) return name[1] ? Object.entries(DRAFTS).find(([known]) => known === name[1])?.[1] : 2020;
  return uri.startsWith("https://spec.openapis.org/oas/3.1/dialect/") ? 2020 : undefined;
}

export interface Place {
  /** The URI that its references are relative to. */
  base: string;
  /** The keys that lead to it from the root. */
  path: string[];
}

/** A JSON Schema with its subschemas indexed, so that references can be followed. It never fetches anything. */
export class SchemaDocument {
  readonly draft: number;
  readonly places = new Map<JsonObject, Place>();
  /** The subschemas that a `$dynamicRef` or `$recursiveRef` may be sent on to, by URI. */
  readonly dynamicAnchors = new Map<string, JsonObject>();
  readonly #named = new Map<string, JsonObject>();
  readonly #targets = new Map<string, Map<string, Schema | undefined>>();

  constructor(readonly root: Schema) {
    this.draft = (isJsonObject(root) && draftNamed(root.$schema)) || 2020;
    if (isJsonObject(root)) this.#named.set(ROOT_URI, root);
    this.#index(root, ROOT_URI, []);
    // A reference may lead outside the known keywords. What is there joins `places`, where this loop meets it.
    for (const schema of this.places.keys()) {
      for (const keyword of REFERENCES) if (keyword in schema) this.target(schema, keyword);
    }
  }

  /** Where a schema's reference leads, if anywhere. */
  target(schema: JsonObject, keyword: (typeof REFERENCES)[number] = "$ref"): Schema | undefined {
    const reference = schema[keyword];
    if (typeof reference !== "string") return undefined;
    const base = this.places.get(schema)?.base ?? ROOT_URI;
    let known = this.#targets.get(base);
    if (!known) {
      known = new Map();
      this.#targets.set(base, known);
    }
    if (!known.has(reference)) known.set(reference, this.#resolve(reference, base));
    return known.get(reference);
  }

  #resolve(reference: string, base: string): Schema | undefined {
    const [uri, fragment] = locate(reference, base) ?? [];
    if (uri === undefined || fragment === undefined) return undefined;
    if (fragment && !fragment.startsWith("/")) return this.#named.get(`${uri}#${fragment}`);
    const resource = this.#named.get(uri);
    if (!resource) return draftNamed(uri) && !fragment ? ANY_SCHEMA : undefined;
    const steps = fragment.split("/").slice(1);
    const keys = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    let found: unknown = resource;
    for (const key of keys) found = Object.hasOwn(Object(found), key) ? (found as JsonObject)[key] : undefined;
    const place = this.places.get(resource) as Place;
    this.#index(found, place.base, [...place.path, ...keys]);
    return isJsonObject(found) || typeof found === "boolean" ? found : undefined;
  }

  #index(schema: unknown, outerBase: string, path: string[]): void {
    if (!isJsonObject(schema) || this.places.has(schema)) return;
    // TypeBox repeats a schema, with its `$id`, wherever it is used.
    const name = (uri: string) => this.#named.has(uri) || this.#named.set(uri, schema);
    const id = schema[this.draft === 4 ? "id" : "$id"];
    const [base = outerBase, fragment] = (typeof id === "string" && locate(id, outerBase)) || [];
    name(base);
    const dynamic = schema.$recursiveAnchor === true ? "" : schema.$dynamicAnchor;
    for (const anchor of [fragment, schema.$anchor, dynamic]) if (typeof anchor === "string") name(`${base}#${anchor}`);
    if (typeof dynamic === "string") this.dynamicAnchors.set(`${base}#${dynamic}`, schema);
    this.places.set(schema, { base, path });

    for (const keyword in schema) {
      const value = schema[keyword];
      if (HOLD_NAMED_SCHEMAS.has(keyword) || (HOLD_SCHEMAS.has(keyword) && Array.isArray(value))) {
        for (const [key, part] of Object.entries(value ?? {})) this.#index(part, base, [...path, keyword, key]);
      } else if (HOLD_SCHEMAS.has(keyword)) this.#index(value, base, [...path, keyword]);
    }
  }
}

/** A reference as an absolute URI and its decoded fragment. */
function locate(reference: string, base: string): [string, string] | undefined {
  const [address = "", fragment = ""] = reference.split("#");
  try {
    return [address ? new URL(address, base).href : base, decodeURIComponent(fragment)];
  } catch {
    return undefined;
  }
}

/** The schemas of an array's leading items, and that of the rest. TypeBox writes tuples the old way in any draft. */
export function itemSchemas(schema: JsonObject, draft: number): { leading: Schema[]; rest: Schema | undefined } {
  const [leading, rest] = Array.isArray(schema.items)
    ? [schema.items, schema.additionalItems]
    : [draft >= 2020 ? schema.prefixItems : undefined, schema.items];
  return { leading: (leading ?? []) as Schema[], rest: rest as Schema | undefined };
}

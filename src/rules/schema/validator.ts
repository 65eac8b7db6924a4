import { isJsonObject, type JsonObject } from "../../protocol/exact-json.js";
import { itemSchemas, type Schema, type SchemaDocument } from "../../protocol/schema-document.js";
import {
  canonical,
  compareNumbers,
  countCharacters,
  isMultipleOf,
  isNumber,
  type JsonNumber,
  TYPES,
  toRegExp,
} from "./values.js";
import type { Violation } from "./violation.js";

/** The draft that brought each later keyword. To earlier drafts it is an unknown word, which they ignore. */
const SINCE = new Map([
  ...["const", "contains", "propertyNames"].map((keyword) => [keyword, 6] as const),
  ["if", 7],
  ...["dependentRequired", "dependentSchemas", "$recursiveRef"].map((keyword) => [keyword, 2019] as const),
  ["$dynamicRef", 2020],
]);

/** The members or items that some keyword has dealt with. It is kept only below an `unevaluated…` keyword. */
type Evaluated = Set<string | number> | undefined;
type Finding = Violation | undefined;

const broken = (keyword: string, schema: JsonObject, ...steps: Violation["steps"]) => ({ keyword, schema, steps });

function remember<Key, Value>(cache: Map<Key, Value>, key: Key, make: (key: Key) => Value): Value {
  if (!cache.has(key)) cache.set(key, make(key));
  return cache.get(key) as Value;
}

/**
 * Checks values against a schema by reading it as it goes. Generating code for a large schema would take seconds,
 * and validators that do so compare numbers as doubles.
 */
export class Validator {
  readonly #patterns = new Map<string, RegExp>();
  readonly #enums = new Map<unknown[], Set<string>>();
  /** The bases of the schemas being applied, outermost first, where a dynamic reference looks for its anchor. */
  #scope: string[] = [];

  constructor(readonly document: SchemaDocument) {}

  validate(value: unknown): Finding {
    this.#scope = [];
    return this.#apply(this.document.root, value, undefined);
  }

  #apply(schema: Schema, value: unknown, outer: Evaluated): Finding {
    if (typeof schema === "boolean") return schema ? undefined : broken("false", {});
    const { draft, dynamicAnchors, places } = this.document;
    if (draft < 2019 && "$ref" in schema) return this.#apply(this.document.target(schema) ?? true, value, outer);
    const rest = draft < 2019 ? undefined : schema[Array.isArray(value) ? "unevaluatedItems" : "unevaluatedProperties"];
    const evaluated: Evaluated = outer || rest !== undefined ? new Set() : undefined;
    if (dynamicAnchors.size > 0) this.#scope.push(places.get(schema)?.base ?? "");

    // The type comes first, since it explains most and rules out most alternatives.
    let violation =
      schema.type === undefined || hasType(schema, value) ? undefined : (broken("type", schema) as Finding);
    for (const keyword in schema) {
      if (violation) break;
      if (draft === 2020 || (SINCE.get(keyword) ?? 0) <= draft)
        violation = this.#keyword(keyword, schema, value, evaluated);
    }
    violation ??= this.#children(schema, value, evaluated);
    if (evaluated && rest !== undefined) violation ??= this.#unevaluated(schema, rest as Schema, value, evaluated);

    this.#scope.pop();
    if (outer && !violation) for (const key of evaluated ?? []) outer.add(key);
    return violation;
  }

  #keyword(keyword: string, schema: JsonObject, value: unknown, evaluated: Evaluated): Finding {
    const operand = schema[keyword];
    switch (keyword) {
      case "$ref":
      case "$dynamicRef":
      case "$recursiveRef":
        return this.#apply(this.#follow(schema, keyword), value, evaluated);
      case "allOf":
        for (const part of operand as Schema[]) {
          const violation = this.#apply(part, value, evaluated);
          if (violation) return violation;
        }
        return undefined;
      case "anyOf":
      case "oneOf":
        return this.#alternatives(keyword, schema, value, evaluated);
      case "if": {
        const branch = this.#apply(operand as Schema, value, evaluated) ? schema.else : schema.then;
        return this.#apply((branch ?? true) as Schema, value, evaluated);
      }
      case "required":
        return isJsonObject(value) ? findMissing(operand as string[], schema, value) : undefined;
      case "dependencies":
      case "dependentRequired":
      case "dependentSchemas":
        return isJsonObject(value) ? this.#dependencies(operand as JsonObject, schema, value, evaluated) : undefined;
      case "propertyNames": {
        const names = isJsonObject(value) ? Object.keys(value) : [];
        const bad = names.find((name) => this.#apply(operand as Schema, name, undefined));
        return bad === undefined ? undefined : broken(keyword, schema, bad);
      }
      case "uniqueItems": {
        const seen = new Set<string>();
        const items = operand && Array.isArray(value) ? value : [];
        const repeat = items.findIndex((item) => seen.size === seen.add(canonical(item)).size);
        return repeat === -1 ? undefined : broken(keyword, schema, repeat);
      }
      default:
        return this.#holds(keyword, schema, value, evaluated) ? undefined : broken(keyword, schema);
    }
  }

  /** The keywords that find fault with the value as a whole. Others, `format` among them, only annotate. */
  #holds(keyword: string, schema: JsonObject, value: unknown, evaluated: Evaluated): boolean {
    const operand = schema[keyword];
    switch (keyword) {
      case "const":
        return typeof operand === "string" ? value === operand : canonical(value) === canonical(operand);
      case "enum":
        return remember(this.#enums, operand as unknown[], (all) => new Set(all.map(canonical))).has(canonical(value));
      case "not":
        return this.#apply(operand as Schema, value, undefined) !== undefined;
      case "multipleOf":
        return !isNumber(value) || isMultipleOf(value, operand as JsonNumber);
      case "minimum":
      case "exclusiveMinimum":
        return isWithin(value, operand, 1, keyword !== "minimum" || schema.exclusiveMinimum === true);
      case "maximum":
      case "exclusiveMaximum":
        return isWithin(value, operand, -1, keyword !== "maximum" || schema.exclusiveMaximum === true);
      case "minLength":
        return typeof value !== "string" || countCharacters(value) >= Number(operand);
      case "maxLength":
        return typeof value !== "string" || countCharacters(value) <= Number(operand);
      case "pattern":
        return typeof value !== "string" || this.#matches(operand as string, value);
      case "minItems":
        return !Array.isArray(value) || value.length >= Number(operand);
      case "maxItems":
        return !Array.isArray(value) || value.length <= Number(operand);
      case "contains":
        return !Array.isArray(value) || this.#contains(schema, value, evaluated);
      case "minProperties":
        return !isJsonObject(value) || Object.keys(value).length >= Number(operand);
      case "maxProperties":
        return !isJsonObject(value) || Object.keys(value).length <= Number(operand);
      default:
        return true;
    }
  }

  #matches(pattern: string, text: string): boolean {
    return remember(this.#patterns, pattern, toRegExp).test(text);
  }

  #follow(schema: JsonObject, keyword: "$ref" | "$dynamicRef" | "$recursiveRef"): Schema {
    const { dynamicAnchors, places } = this.document;
    const target = this.document.target(schema, keyword) ?? true;
    if (keyword === "$ref" || typeof target === "boolean") return target;
    const anchor = String(schema[keyword]).split("#")[1] ?? "";
    if (dynamicAnchors.get(`${places.get(target)?.base}#${anchor}`) !== target) return target;
    return this.#scope.map((base) => dynamicAnchors.get(`${base}#${anchor}`)).find(Boolean) ?? target;
  }

  #alternatives(keyword: "anyOf" | "oneOf", schema: JsonObject, value: unknown, evaluated: Evaluated): Finding {
    const ofRightType: Violation[] = [];
    let fitting = 0;
    for (const alternative of schema[keyword] as Schema[]) {
      const violation = this.#apply(alternative, value, evaluated);
      if (!violation && keyword === "anyOf" && !evaluated) return undefined;
      if (!violation) fitting++;
      else if (violation.keyword !== "type" || violation.steps.length > 0) ofRightType.push(violation);
    }
    if (keyword === "anyOf" ? fitting > 0 : fitting === 1) return undefined;
    // Most often the choice is between one schema and null, and then that schema can name the field.
    return fitting === 0 && ofRightType.length === 1 ? ofRightType[0] : broken(keyword, schema);
  }

  #dependencies(needs: JsonObject, schema: JsonObject, value: JsonObject, evaluated: Evaluated): Finding {
    for (const [name, need] of Object.entries(needs)) {
      if (!Object.hasOwn(value, name)) continue;
      const violation = Array.isArray(need)
        ? findMissing(need, schema, value)
        : this.#apply(need as Schema, value, evaluated);
      if (violation) return violation;
    }
    return undefined;
  }

  #contains(schema: JsonObject, items: unknown[], evaluated: Evaluated): boolean {
    const { draft } = this.document;
    const { minContains = 1, maxContains = items.length } = draft < 2019 ? ({} as JsonObject) : schema;
    let count = 0;
    for (const [at, item] of items.entries()) {
      if (this.#apply(schema.contains as Schema, item, undefined)) continue;
      count++;
      if (draft >= 2020) evaluated?.add(at);
    }
    return count >= Number(minContains) && count <= Number(maxContains);
  }

  #child(schema: unknown, child: unknown, key: string | number, evaluated: Evaluated): Finding {
    evaluated?.add(key);
    const violation = this.#apply(schema as Schema, child, undefined);
    violation?.steps.push(key);
    return violation;
  }

  #children(schema: JsonObject, value: unknown, evaluated: Evaluated): Finding {
    if (!Array.isArray(value)) return isJsonObject(value) ? this.#members(schema, value, evaluated) : undefined;
    const { leading, rest } = itemSchemas(schema, this.document.draft);
    const count = rest === undefined ? Math.min(leading.length, value.length) : value.length;
    let violation: Finding;
    for (let at = 0; at < count && !violation; at++)
      violation = this.#child(leading[at] ?? rest, value[at], at, evaluated);
    return violation;
  }

  #members(schema: JsonObject, value: JsonObject, evaluated: Evaluated): Finding {
    const { properties, patternProperties, additionalProperties: others } = schema as Record<string, JsonObject>;
    if (!properties && !patternProperties && others === undefined) return undefined;
    for (const name in value) {
      let known = properties !== undefined && Object.hasOwn(properties, name);
      let violation = known ? this.#child(properties?.[name], value[name], name, evaluated) : undefined;
      for (const pattern in patternProperties) {
        if (!this.#matches(pattern, name)) continue;
        known = true;
        violation ??= this.#child(patternProperties[pattern], value[name], name, evaluated);
      }
      if (!known && others !== undefined)
        violation = others
          ? this.#child(others, value[name], name, evaluated)
          : broken("additionalProperties", schema, name);
      if (violation) return violation;
    }
    return undefined;
  }

  #unevaluated(schema: JsonObject, rest: Schema, value: unknown, evaluated: NonNullable<Evaluated>): Finding {
    const children = Array.isArray(value) ? value.entries() : isJsonObject(value) ? Object.entries(value) : [];
    for (const [key, child] of children) {
      if (evaluated.has(key)) continue;
      if (!rest && typeof key === "string") return broken("unevaluatedProperties", schema, key);
      const violation = this.#child(rest, child, key, evaluated);
      if (violation) return violation;
    }
    return undefined;
  }
}

/** `nullable` is OpenAPI 3.0's way to allow null. */
function hasType({ type, nullable }: JsonObject, value: unknown): boolean {
  if (value === null && nullable === true) return true;
  return Array.isArray(type) ? type.some((name) => TYPES[name]?.(value)) : TYPES[type as string]?.(value) === true;
}

/** `side` is 1 for a lower bound and -1 for an upper one. In draft 4 the exclusive ones are flags, and no bounds. */
function isWithin(value: unknown, bound: unknown, side: 1 | -1, exclusive: boolean): boolean {
  if (!isNumber(value) || !isNumber(bound)) return true;
  const margin = side * compareNumbers(value, bound);
  return exclusive ? margin > 0 : margin >= 0;
}

function findMissing(names: string[], schema: JsonObject, value: JsonObject): Finding {
  const missing = names.find((name) => !Object.hasOwn(value, name));
  return missing === undefined ? undefined : broken("required", schema, missing);
}

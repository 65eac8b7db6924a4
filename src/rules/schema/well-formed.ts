// Whether a declared schema is one that the validator can read, and that means what its author takes it to mean.
import { isJsonObject, type JsonObject } from "../../protocol/exact-json.js";
import {
  DRAFTS,
  draftNamed,
  HOLD_NAMED_SCHEMAS,
  HOLD_SCHEMAS,
  REFERENCES,
  type SchemaDocument,
} from "../../protocol/schema-document.js";
import { compareNumbers, isNumber, TYPES, toRegExp } from "./values.js";
import { pathOf } from "./violation.js";

type Test = (value: unknown) => boolean;

const isString: Test = (value) => typeof value === "string";
const isBoolean: Test = (value) => typeof value === "boolean";
const isSchema: Test = (value) => isBoolean(value) || isJsonObject(value);
const isTypeName: Test = (value) => isString(value) && Object.hasOwn(TYPES, value as string);
const listOf =
  (test: Test, fewest = 0): Test =>
  (value) =>
    Array.isArray(value) && value.length >= fewest && value.every(test);
const mapOf =
  (test: Test): Test =>
  (value) =>
    isJsonObject(value) && Object.values(value).every(test);
const either =
  (first: Test, second: Test): Test =>
  (value) =>
    first(value) || second(value);

function isPattern(value: unknown): boolean {
  try {
    return typeof value === "string" && toRegExp(value) !== undefined;
  } catch {
    return false;
  }
}

const COUNTS = ["Length", "Items", "Contains", "Properties"].flatMap((what) => [`min${what}`, `max${what}`]);

/** Keywords, what their values must be, and the test of that. A later row wins. */
const RULES: [Iterable<string>, string, Test][] = [
  [HOLD_SCHEMAS, "a schema", isSchema],
  [HOLD_NAMED_SCHEMAS, "an object of schemas", mapOf(isSchema)],
  [["allOf", "anyOf", "oneOf", "prefixItems"], "a list of one or more schemas", listOf(isSchema, 1)],
  [["items"], "a schema, or a list of them", either(isSchema, listOf(isSchema))],
  [["dependencies"], "an object of schemas or lists of names", mapOf(either(isSchema, listOf(isString)))],
  [["dependentRequired"], "an object of lists of names", mapOf(listOf(isString))],
  [["required"], "a list of names", listOf(isString)],
  [["type"], `one of ${Object.keys(TYPES).join(", ")}, or a list of them`, either(isTypeName, listOf(isTypeName, 1))],
  [["enum"], "a list of one or more values", listOf(() => true, 1)],
  [["pattern"], "a regular expression", isPattern],
  [
    ["patternProperties"],
    "an object of schemas, named by regular expressions",
    (value) => mapOf(isSchema)(value) && Object.keys(value as JsonObject).every(isPattern),
  ],
  [["minimum", "maximum"], "a number", isNumber],
  [["exclusiveMinimum", "exclusiveMaximum"], "a number", either(isNumber, isBoolean)],
  [["multipleOf"], "a number above 0", (value) => isNumber(value) && compareNumbers(value, 0) > 0],
  [COUNTS, "a whole number, 0 or more", (value) => TYPES.integer?.(value) === true && Number(value) >= 0],
  [["uniqueItems", "deprecated"], "true or false", isBoolean],
  [[...REFERENCES, "$id", "$anchor", "$dynamicAnchor", "format", "title", "description"], "a string", isString],
  [
    ["$schema"],
    `the json-schema.org address of one of ${Object.keys(DRAFTS).join(", ")}. Convert the schema to one of those, or leave \`$schema\` out to have it read as 2020-12`,
    (value) => draftNamed(value) !== undefined,
  ],
];
const RULE_OF = new Map(RULES.flatMap(([keywords, must, test]) => [...keywords].map((each) => [each, { must, test }])));

/** The schemas that apply to the very same value. */
function appliedInPlace(document: SchemaDocument, schema: JsonObject): JsonObject[] {
  const { allOf, anyOf, oneOf, not, if: condition, then, else: otherwise, dependentSchemas, dependencies } = schema;
  const dependent = [dependentSchemas, dependencies].flatMap((named) => Object.values(named ?? {}));
  const referred = REFERENCES.map((keyword) => document.target(schema, keyword));
  return [allOf, anyOf, oneOf, not, condition, then, otherwise, dependent, referred].flat().filter(isJsonObject);
}

function hasEndlessLoop(document: SchemaDocument): boolean {
  const isOpen = new Map<JsonObject, boolean>();
  function loops(schema: JsonObject): boolean {
    if (!isOpen.has(schema)) {
      isOpen.set(schema, true);
      isOpen.set(schema, appliedInPlace(document, schema).some(loops));
    }
    return isOpen.get(schema) as boolean;
  }
  return [...document.places.keys()].some(loops);
}

/** Finishes the sentence "The schema is not valid: …", or gives nothing. */
export function findSchemaMistake(document: SchemaDocument): string | undefined {
  for (const [schema, { path }] of document.places) {
    const named = (keyword: string) => `\`${pathOf([...path, keyword]).slice(1)}\``;
    for (const [keyword, value] of Object.entries(schema)) {
      const rule = RULE_OF.get(keyword);
      if (rule && !rule.test(value)) return `${named(keyword)} must be ${rule.must}`;
    }
    for (const keyword of REFERENCES) {
      if (keyword in schema && document.target(schema, keyword) === undefined)
        return `${named(keyword)} leads to nothing in this schema. Other documents are not fetched, so bundle what it refers to under \`$defs\``;
    }
  }
  return hasEndlessLoop(document) ? "it refers to itself without end" : undefined;
}

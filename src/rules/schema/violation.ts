import { type JsonObject, stringifyExact } from "../../protocol/exact-json.js";

/** A keyword that a value breaks. Most are thrown away with their `anyOf` branch, so the words come later. */
export interface Violation {
  keyword: string;
  schema: JsonObject;
  /** The way from the value at fault up to the root. */
  steps: (string | number)[];
}

/** What is wrong, as plain data: `path` goes after the name of the whole, as in `data` + `.lines[0].sku`. */
export interface Fault {
  path: string;
  reason: string;
}

const LONGEST_QUOTE = 500;

const shorten = (text: string, most = LONGEST_QUOTE) => (text.length > most ? `${text.slice(0, most)}…` : text);
const show = (value: unknown) => (typeof value === "string" ? value : stringifyExact(value));
const list = (values: unknown, joint = ", ") => shorten([values].flat().map(show).join(joint));

function unknownMember(_: unknown, schema: JsonObject): string {
  const known = Object.keys(schema.properties ?? {});
  return `is not known. ${known.length > 0 ? `Use only: ${list(known)}` : "Leave it out"}`;
}

const REASONS: Record<string, (operand: unknown, schema: JsonObject) => string> = {
  false: () => "is not allowed. Leave it out",
  type: (types) => `must be of type ${list(types, " or ")}`,
  enum: (values) => `must be one of: ${list(values)}`,
  const: (value) => `must be ${list([value])}`,
  multipleOf: (divisor) => `must be a multiple of ${divisor}`,
  minimum: (bound, schema) => `must be ${schema.exclusiveMinimum === true ? "more than" : "at least"} ${bound}`,
  maximum: (bound, schema) => `must be ${schema.exclusiveMaximum === true ? "less than" : "at most"} ${bound}`,
  exclusiveMinimum: (bound) => `must be more than ${bound}`,
  exclusiveMaximum: (bound) => `must be less than ${bound}`,
  minLength: (count) => `must have at least ${count} characters`,
  maxLength: (count) => `must have at most ${count} characters`,
  pattern: (pattern) => `must match the pattern ${list(pattern)}`,
  minItems: (count) => `must have at least ${count} items`,
  maxItems: (count) => `must have at most ${count} items`,
  uniqueItems: () => "repeats an earlier item, and the items must be unique",
  contains: (_, { minContains = 1, maxContains }) =>
    `must have ${maxContains === undefined ? `at least ${minContains}` : `${minContains} to ${maxContains}`} items that fit \`contains\``,
  minProperties: (count) => `must have at least ${count} members`,
  maxProperties: (count) => `must have at most ${count} members`,
  required: () => "is required",
  additionalProperties: unknownMember,
  unevaluatedProperties: unknownMember,
  propertyNames: () => "has a name that does not fit `propertyNames`",
  anyOf: () => "must fit one of the schemas in `anyOf`",
  oneOf: () => "must fit exactly one of the schemas in `oneOf`",
  not: () => "must not fit the schema in `not`",
};

export function pathOf(steps: readonly (string | number)[]): string {
  return steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${shorten(step, 100)}`)).join("");
}

export function explain({ keyword, schema, steps }: Violation): Fault {
  return { path: pathOf(steps.toReversed()), reason: `${REASONS[keyword]?.(schema[keyword], schema)}.` };
}

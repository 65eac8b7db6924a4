import { invalidField } from "../protocol/problem.js";
import { formatMicros } from "../protocol/time.js";
import type { WireEvent } from "../protocol/wire-body.js";

export type Filter = Record<string, unknown>;
export type FilterSubject = Record<string, unknown>;
type Test = (value: unknown) => boolean;

/** The paths outside `data` that lead to a string. */
const TEXT_PATHS = ["type", "object.type", "object.id", "api_version", "id", "created_at"];
const MOST_CHOICES = 1000;
const COMPARISONS = {
  $gt: <T>(value: T, bound: T) => value > bound,
  $gte: <T>(value: T, bound: T) => value >= bound,
  $lt: <T>(value: T, bound: T) => value < bound,
  $lte: <T>(value: T, bound: T) => value <= bound,
};

/** What a filter's paths are read from. `data` is parsed at most once, and only if a path leads into it. */
export function filterSubject(event: WireEvent): FilterSubject {
  let parsed: { data: unknown } | undefined;
  return {
    id: event.id,
    type: event.type,
    api_version: event.apiVersion,
    object: event.objectType === null ? null : { type: event.objectType, id: event.objectId },
    get created_at() {
      return formatMicros(event.createdAt);
    },
    get data() {
      parsed ??= { data: JSON.parse(event.data) };
      return parsed.data;
    },
  };
}

function valueAt(subject: unknown, path: readonly string[]): unknown {
  let value = subject;
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.prototype.propertyIsEnumerable.call(value, key))
      return undefined;
    value = (value as Record<string, unknown>)[key];
  }
  return value;
}

function scalar(field: string, value: unknown): unknown {
  if (typeof value === "object" && value !== null) {
    throw invalidField(
      field,
      "must be a string, number, boolean or null. Use $in for a list, and a dotted path to look inside an object.",
    );
  }
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw invalidField(field, "is a number too large to compare exactly. Publish it as a string, and filter on that.");
  }
  return value;
}

function compileOperator(field: string, operator: string, operand: unknown): Test {
  if (operator === "$ne") {
    const other = scalar(field, operand);
    return (value) => value !== other;
  }
  if (operator === "$in") {
    if (!Array.isArray(operand) || operand.length > MOST_CHOICES)
      throw invalidField(field, `must be a list of at most ${MOST_CHOICES} values.`);
    const choices = new Set(operand.map((choice) => scalar(field, choice)));
    return (value) => choices.has(value);
  }
  if (operator === "$exists") {
    if (typeof operand !== "boolean") throw invalidField(field, "must be true or false.");
    return (value) => (value !== undefined) === operand;
  }
  if (!Object.hasOwn(COMPARISONS, operator)) {
    throw invalidField(
      field,
      "is no operator. Use $in, $ne, $exists, $gt, $gte, $lt or $lte, or a dotted path to look inside an object.",
    );
  }
  if (typeof operand !== "number" && typeof operand !== "string")
    throw invalidField(field, "must be a number or a string.");
  const compare = COMPARISONS[operator as keyof typeof COMPARISONS];
  const bound = scalar(field, operand);
  return (value) => typeof value === typeof bound && compare(value, bound);
}

function compileCondition(field: string, condition: unknown): Test {
  if (typeof condition !== "object" || condition === null || Array.isArray(condition)) {
    const wanted = scalar(field, condition);
    return (value) => value === wanted;
  }
  const tests = Object.entries(condition).map(([name, operand]) => compileOperator(`${field}.${name}`, name, operand));
  if (tests.length === 0) throw invalidField(field, "is empty. Give a value or an operator.");
  return (value) => tests.every((test) => test(value));
}

/** Publishing takes a whole number in `object.id` as its digits, so a filter must read it the same way. */
function numbersAsDigits(field: string, condition: unknown): unknown {
  return JSON.parse(JSON.stringify(condition), (key, value) => {
    if (typeof value !== "number") return value;
    if (Object.hasOwn(COMPARISONS, key))
      throw invalidField(`${field}.${key}`, "must be a string, since this field is text.");
    return String(scalar(field, value));
  });
}

/** Turns a filter into a test that every condition holds. Throws a Problem that names a bad condition. */
export function compileFilter(filter: Filter): (subject: FilterSubject) => boolean {
  const conditions = Object.entries(filter).map(([dotted, condition]) => {
    const path = dotted.split(".");
    const field = `filter.${dotted}`;
    if (TEXT_PATHS.includes(dotted)) return { path, test: compileCondition(field, numbersAsDigits(field, condition)) };
    if ((path[0] !== "data" && dotted !== "object") || path.includes("")) {
      throw invalidField(
        field,
        `must be a dotted path that starts with data, or one of object, ${TEXT_PATHS.join(", ")}.`,
      );
    }
    return { path, test: compileCondition(field, condition) };
  });
  return (subject) => conditions.every(({ path, test }) => test(valueAt(subject, path)));
}

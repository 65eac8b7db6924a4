import { invalidField } from "../protocol/problem.js";
import { formatMicros } from "../protocol/time.js";
import type { WireEvent } from "../protocol/wire-body.js";

export type Filter = Record<string, unknown>;
export type FilterTest = (subject: FilterSubject) => boolean;
type Test = (value: unknown, subject: FilterSubject) => boolean;

/** The paths outside `data` that lead to a string. */
const TEXT_PATHS = ["type", "object.type", "object.id", "api_version", "id", "created_at"];
const ROOTS: Record<string, (event: WireEvent) => unknown> = {
  id: (event) => event.id,
  type: (event) => event.type,
  api_version: (event) => event.apiVersion,
  object: (event) => (event.objectType === null ? null : { type: event.objectType, id: event.objectId }),
  created_at: (event) => formatMicros(event.createdAt),
  data: (event) => JSON.parse(event.data),
};
const MOST_CHOICES = 1000;
const COMPARISONS = {
  $gt: <T>(value: T, bound: T) => value > bound,
  $gte: <T>(value: T, bound: T) => value >= bound,
  $lt: <T>(value: T, bound: T) => value < bound,
  $lte: <T>(value: T, bound: T) => value <= bound,
};

const MICROSECONDS_PER_CONDITION = 0.1;
const MICROSECONDS_PER_CHOICE = 0.02;

/** An event as filters see it. What is costly is done at most once for all filters, and only if one needs it. */
export class FilterSubject {
  readonly #event: WireEvent;
  readonly #roots = new Map<string, unknown>();
  readonly #items = new Map<unknown[], Set<unknown>>();

  constructor(event: WireEvent) {
    this.#event = event;
  }

  valueAt(root: string, path: readonly string[]): unknown {
    if (!this.#roots.has(root)) this.#roots.set(root, ROOTS[root]?.(this.#event));
    let value = this.#roots.get(root);
    for (const key of path) {
      if (typeof value !== "object" || value === null || !Object.prototype.propertyIsEnumerable.call(value, key))
        return undefined;
      value = (value as Record<string, unknown>)[key];
    }
    return value;
  }

  /** Whether a value, or one of its own items if it is an array, is one of the choices. */
  isAmong(value: unknown, choices: readonly unknown[]): boolean {
    if (!Array.isArray(value)) return choices.includes(value);
    const items = this.#items.get(value) ?? new Set(value);
    this.#items.set(value, items);
    return choices.some((choice) => items.has(choice));
  }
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
    const others = [scalar(field, operand)];
    return (value, subject) => !subject.isAmong(value, others);
  }
  if (operator === "$in") {
    if (!Array.isArray(operand) || operand.length > MOST_CHOICES)
      throw invalidField(field, `must be a list of at most ${MOST_CHOICES} values.`);
    for (const choice of operand) scalar(field, choice);
    return (value, subject) => subject.isAmong(value, operand);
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
    const wanted = [scalar(field, condition)];
    return (value, subject) => subject.isAmong(value, wanted);
  }
  const tests = Object.entries(condition).map(([name, operand]) => compileOperator(`${field}.${name}`, name, operand));
  if (tests.length === 0) throw invalidField(field, "is empty. Give a value or an operator.");
  return (value, subject) => tests.every((test) => test(value, subject));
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
export function compileFilter(filter: Filter): FilterTest {
  const conditions = Object.entries(filter).map(([dotted, condition]) => {
    const [root = "", ...path] = dotted.split(".");
    const field = `filter.${dotted}`;
    if (TEXT_PATHS.includes(dotted))
      return { root, path, test: compileCondition(field, numbersAsDigits(field, condition)) };
    if ((root !== "data" && dotted !== "object") || path.includes("")) {
      throw invalidField(
        field,
        `must be a dotted path that starts with data, or one of object, ${TEXT_PATHS.join(", ")}.`,
      );
    }
    return { root, path, test: compileCondition(field, condition) };
  });
  return (subject) => conditions.every(({ root, path, test }) => test(subject.valueAt(root, path), subject));
}

/** About how many microseconds a filter may take for one event, whatever the size of the event's arrays. */
export function filterWork(filter: Filter): number {
  let work = 0;
  for (const [dotted, condition] of Object.entries(filter)) {
    const choices = (condition as { $in?: unknown[] } | null)?.$in?.length ?? 0;
    work += MICROSECONDS_PER_CONDITION * (1 + dotted.length / 16) + MICROSECONDS_PER_CHOICE * choices;
  }
  return work;
}

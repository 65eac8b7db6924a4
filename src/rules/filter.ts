import { invalidField } from "../protocol/problem.js";
import { formatMicros } from "../protocol/time.js";
import type { WireEvent } from "../protocol/wire-body.js";

export type Filter = Record<string, unknown>;
type Operators = Record<string, unknown>;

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
const COMPARISONS: Record<string, <T>(value: T, bound: T) => boolean> = {
  $gt: (value, bound) => value > bound,
  $gte: (value, bound) => value >= bound,
  $lt: (value, bound) => value < bound,
  $lte: (value, bound) => value <= bound,
};
const MOST_CHOICES = 1000;
const MICROSECONDS_PER_CONDITION = 0.2;
const MICROSECONDS_PER_CHOICE = 0.02;

const hasOperators = (condition: unknown): condition is Operators =>
  typeof condition === "object" && condition !== null && !Array.isArray(condition);

/**
 * An event as filters see it. What is costly is done at most once for all of them, and only if one needs it. Filters
 * are read as they are stored: preparing a thousand would hold up the publish after each change to a webhook.
 */
export class FilterSubject {
  readonly #event: WireEvent;
  readonly #values = new Map<string, unknown>();
  readonly #items = new Map<unknown[], Set<unknown>>();

  constructor(event: WireEvent) {
    this.#event = event;
  }

  /** Whether every condition holds. The filter must have passed `checkFilter`. */
  passes(filter: Filter): boolean {
    for (const path in filter) {
      const condition = filter[path];
      if (!hasOperators(condition)) {
        if (!this.#isAmong(path, [condition])) return false;
      } else for (const operator in condition) if (!this.#holds(path, operator, condition[operator])) return false;
    }
    return true;
  }

  #holds(path: string, operator: string, operand: unknown): boolean {
    if (operator === "$in") return this.#isAmong(path, operand as unknown[]);
    if (operator === "$ne") return !this.#isAmong(path, [operand]);
    const value = this.#valueAt(path);
    if (operator === "$exists") return (value !== undefined) === operand;
    return typeof value === typeof operand && COMPARISONS[operator]?.(value, operand) === true;
  }

  /** Whether the value, or one of its own items if it is an array, is one of the choices. */
  #isAmong(path: string, choices: readonly unknown[]): boolean {
    const value = this.#valueAt(path);
    if (Array.isArray(value)) {
      const items = this.#items.get(value) ?? new Set(value);
      this.#items.set(value, items);
      return choices.some((choice) => items.has(choice));
    }
    if (choices.includes(value)) return true;
    // Publishing takes a whole number in `object.id` as its digits, so a filter must read it the same way.
    return !path.startsWith("data") && String(Number(value)) === value && choices.includes(Number(value));
  }

  #valueAt(path: string): unknown {
    const known = this.#values.get(path);
    if (known !== undefined || this.#values.has(path)) return known;
    const [root = "", ...keys] = path.split(".");
    let value = keys.length > 0 ? this.#valueAt(root) : ROOTS[root]?.(this.#event);
    for (const key of keys) {
      const isThere = typeof value === "object" && value && Object.prototype.propertyIsEnumerable.call(value, key);
      value = isThere ? (value as Record<string, unknown>)[key] : undefined;
    }
    this.#values.set(path, value);
    return value;
  }
}

function checkScalar(field: string, value: unknown): void {
  if (typeof value === "object" && value !== null) {
    throw invalidField(
      field,
      "must be a string, number, boolean or null. Use $in for a list, and a dotted path to look inside an object.",
    );
  }
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw invalidField(field, "is a number too large to compare exactly. Publish it as a string, and filter on that.");
  }
}

function checkOperand(field: string, operator: string, operand: unknown, isText: boolean): void {
  if (operator === "$in") {
    if (!Array.isArray(operand) || operand.length > MOST_CHOICES)
      throw invalidField(field, `must be a list of at most ${MOST_CHOICES} values.`);
  } else if (operator === "$exists") {
    if (typeof operand !== "boolean") throw invalidField(field, "must be true or false.");
  } else if (Object.hasOwn(COMPARISONS, operator)) {
    if (isText && typeof operand !== "string") throw invalidField(field, "must be a string, since this field is text.");
    if (typeof operand !== "number" && typeof operand !== "string")
      throw invalidField(field, "must be a number or a string.");
  } else if (operator !== "$ne") {
    throw invalidField(
      field,
      "is no operator. Use $in, $ne, $exists, $gt, $gte, $lt or $lte, or a dotted path to look inside an object.",
    );
  }
  for (const value of operator === "$in" ? (operand as unknown[]) : [operand]) checkScalar(field, value);
}

/** Throws a Problem that names a bad condition. */
export function checkFilter(filter: Filter): void {
  for (const [path, condition] of Object.entries(filter)) {
    const field = `filter.${path}`;
    const keys = path.split(".");
    const isText = TEXT_PATHS.includes(path);
    if ((keys[0] !== "data" && path !== "object" && !isText) || keys.includes("")) {
      throw invalidField(
        field,
        `must be a dotted path that starts with data, or one of object, ${TEXT_PATHS.join(", ")}.`,
      );
    }
    if (!hasOperators(condition)) checkScalar(field, condition);
    else if (Object.keys(condition).length === 0) throw invalidField(field, "is empty. Give a value or an operator.");
    else
      for (const [name, operand] of Object.entries(condition)) checkOperand(`${field}.${name}`, name, operand, isText);
  }
}

/** About how many microseconds a filter may take for one event, whatever the size of the event's arrays. */
export function filterWork(filter: Filter): number {
  let work = 0;
  for (const path in filter) {
    const choices = (filter[path] as { $in?: unknown[] } | null)?.$in?.length ?? 0;
    work += MICROSECONDS_PER_CONDITION * (1 + path.length / 16) + MICROSECONDS_PER_CHOICE * choices;
  }
  return work;
}

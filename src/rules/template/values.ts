import { ExactNumber, parseExact } from "../../protocol/exact-json.js";
import { minify } from "../../protocol/raw-json.js";
import { compareNumbers, isNumber } from "../schema/values.js";

/** Why a template failed, in words that quote nothing of the event, since they reach logs and mail. */
export class TemplateError extends Error {
  constructor(
    reason: string,
    readonly line?: number,
  ) {
    super(reason);
  }
}

export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** It has the methods by which Liquid compares. Digits in a string count, since a template can write no such number. */
class ComparableNumber extends ExactNumber {
  #compare(other: unknown): number {
    if (typeof other === "string" && JSON_NUMBER.test(other)) return compareNumbers(this, new ExactNumber(other));
    return isNumber(other) && JSON_NUMBER.test(String(other)) ? compareNumbers(this, other) : Number.NaN;
  }

  equals(other: unknown): boolean {
    return this.#compare(other) === 0;
  }

  gt(other: unknown): boolean {
    return this.#compare(other) > 0;
  }

  geq(other: unknown): boolean {
    return this.#compare(other) >= 0;
  }

  lt(other: unknown): boolean {
    return this.#compare(other) < 0;
  }

  leq(other: unknown): boolean {
    return this.#compare(other) <= 0;
  }
}

/** The webhooks that get one event mostly render it one after another, and no template can change it. */
function rememberingLast<Result>(read: (data: string) => Result): (data: string) => Result {
  let last: { data: string; result: Result } | undefined;
  return (data) => {
    if (last?.data !== data) last = { data, result: read(data) };
    return last.result;
  };
}

export const parseData = rememberingLast((data) => parseExact(data, ComparableNumber));
export const minifiedData = rememberingLast(minify);

/** About how long a value would be as text. It stops counting past `most`, as lists can hold each other many times. */
export function weigh(value: unknown, most: number): number {
  if (typeof value === "string" || value instanceof ExactNumber) return String(value).length + 1;
  let weight = 2;
  if (typeof value !== "object" || value === null) return weight;
  for (const part of Array.isArray(value) ? value : Object.entries(value)) {
    if (weight > most) break;
    weight += weigh(part, most - weight);
  }
  return weight;
}

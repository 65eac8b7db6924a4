// JSON values as JSON Schema sees them. Numbers are decimals of any size, so that no amount of money is misjudged.
import { ExactNumber, isJsonObject } from "../../protocol/exact-json.js";

export type JsonNumber = number | ExactNumber;

export const isNumber = (value: unknown): value is JsonNumber =>
  typeof value === "number" || value instanceof ExactNumber;

/** `sign × digits × 10^exponent`, where `digits` has no zero at either end. */
function toDecimal(number: JsonNumber): { sign: number; digits: string; exponent: number } {
  const [, minus, whole, fraction = "", power = "0"] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(String(number)) ?? [];
  const all = (whole + fraction).replace(/^0+/, "");
  let end = all.length;
  while (all[end - 1] === "0") end--;
  if (end === 0) return { sign: 0, digits: "", exponent: 0 };
  const exponent = Number(power) - fraction.length + all.length - end;
  return { sign: minus ? -1 : 1, digits: all.slice(0, end), exponent };
}

/** Negative, zero or positive, as `first` is less than, equal to or greater than `second`. */
export function compareNumbers(first: JsonNumber, second: JsonNumber): number {
  if (typeof first === "number" && typeof second === "number") return first - second;
  const [a, b] = [toDecimal(first), toDecimal(second)];
  if (a.sign !== b.sign) return a.sign - b.sign;
  const magnitude = a.digits.length + a.exponent - (b.digits.length + b.exponent);
  return a.sign * (magnitude || (a.digits === b.digits ? 0 : a.digits < b.digits ? -1 : 1));
}

export function isMultipleOf(number: JsonNumber, divisor: JsonNumber): boolean {
  const [a, b] = [toDecimal(number), toDecimal(divisor)];
  const shift = a.exponent - b.exponent;
  if (a.sign === 0 || shift < 0) return a.sign === 0;
  // More tens than this add no factor of 2 or 5 that the divisor could need.
  return (BigInt(a.digits) * 10n ** BigInt(Math.min(shift, 4 * b.digits.length))) % BigInt(b.digits) === 0n;
}

export const TYPES: Record<string, (value: unknown) => boolean> = {
  null: (value) => value === null,
  boolean: (value) => typeof value === "boolean",
  string: (value) => typeof value === "string",
  number: isNumber,
  integer: (value) => Number.isInteger(value) || (value instanceof ExactNumber && toDecimal(value).exponent >= 0),
  array: Array.isArray,
  object: isJsonObject,
};

/** The same text for equal values, however their numbers are written and their members ordered. */
export function canonical(value: unknown): string {
  if (isNumber(value)) {
    const { sign, digits, exponent } = toDecimal(value);
    return `${sign < 0 ? "-" : ""}${digits}e${exponent}`;
  }
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

export function countCharacters(text: string): number {
  return text.length - (text.match(/[\uD800-\uDBFF][\uDC00-\uDFFF]/g)?.length ?? 0);
}

/** Unicode mode refuses needless escapes, such as `\-`, and lone braces, which other languages let pass. */
export function toRegExp(pattern: string): RegExp {
  const spelledOut = pattern.replace(/\\([ -/:-@[-`{-~])/g, (_, mark) => `\\x${mark.charCodeAt(0).toString(16)}`);
  try {
    return new RegExp(spelledOut, "u");
  } catch {
    return new RegExp(pattern);
  }
}

import { InvalidArgumentError, Option } from "commander";
import { type JsonText, jsonText } from "../client/json-text.js";
import { LIMITS } from "../protocol/limits.js";
import { formatMillis, parseDuration, parseMicros } from "../protocol/time.js";

export function wholeNumber(text: string): number {
  if (!/^\d{1,16}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

export function decimalNumber(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError("It must be a number, like 10 or 0.5.");
  return Number(text);
}

/** Takes `a,b`, and the option given several times. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((item) => item.trim())].filter(Boolean);
}

export function jsonAsWritten(text: string): JsonText {
  try {
    return jsonText(text);
  } catch {
    throw new InvalidArgumentError(`It must be JSON, quoted for the shell, like '{"id": 7}'.`);
  }
}

export function jsonValue(text: string): unknown {
  return JSON.parse(jsonAsWritten(text).toString());
}

/** A date, a time with its zone, or a duration that means "this long ago". */
export function instant(text: string): string {
  const ago = parseDuration(text);
  if (ago !== undefined) return formatMillis(Math.max(Date.now() - ago, 0));
  if (parseMicros(text) !== undefined) return text;
  throw new InvalidArgumentError("It must be like 2026-10-20, 2026-10-20T14:00:00Z (with a zone), or 2h (ago).");
}

/** A date, a time with its zone, or a duration that means "this long from now". */
export function futureInstant(text: string): string {
  const ahead = parseDuration(text);
  const millis = ahead === undefined ? (parseMicros(text) ?? 0) / 1000 : Date.now() + ahead;
  if (millis > Date.now()) return formatMillis(Math.floor(millis));
  throw new InvalidArgumentError("It must be in the future, and like 2030-10-20, 2030-10-20T14:00:00Z or 90d.");
}

export const sinceOption = () =>
  new Option("--since <time>", "from this time on: a date, a time, or how long ago, like 2h").argParser(instant);
export const untilOption = () => new Option("--until <time>", "and before this time").argParser(instant);

export interface ObjectName {
  type: string;
  id: string;
}

export function objectName(text: string): ObjectName {
  const [, type, id] = /^([^:]+):(.+)$/.exec(text) ?? [];
  if (!type || !id) throw new InvalidArgumentError("It must be a type and an id, like invoice:in_123.");
  return { type, id };
}

export function httpUrl(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("It must be a whole URL, like http://localhost:3000/hooks.");
}

export interface LimitOptions {
  limit: number;
  all?: boolean;
}

export const limitOption = () =>
  new Option("--limit <count>", "show at most this many").argParser(wholeNumber).default(50);
export const allOption = () => new Option("--all", "show every one").conflicts("limit");

/** How many items to show, and a page size that also reveals whether there are more. */
export function limits({ limit, all }: LimitOptions) {
  const shown = all ? Number.POSITIVE_INFINITY : limit;
  return { shown, pageSize: Math.min(shown + 1, LIMITS.pageItems) };
}

// JSON for code that must look inside a value, and still keep the digits of its numbers.

/** A number that JavaScript would not print as it was written, such as `9007199254740993` or `1.10`. */
export class ExactNumber {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  valueOf(): number {
    return Number(this.#text);
  }
}

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Finds every number that may need its text kept, and now and then something harmless in a string. */
const MAY_BE_INEXACT =
  /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]{1,16}[eE]|\d{1,16}\.\d{0,16}0(?!\d)|0\.0{6})|[:,[]\s*-0|^\s*-0/;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s,:{}[\]"]+/g;
const LITERALS: Record<string, unknown> = { true: true, false: false, null: null };

function parseTokens(text: string, Exact: typeof ExactNumber): unknown {
  const tokens = new RegExp(TOKEN);
  const next = () => (tokens.exec(text) as RegExpExecArray)[0];
  const unquote = (token: string): string => (token.includes("\\") ? JSON.parse(token) : token.slice(1, -1));

  function valueFrom(token: string): unknown {
    if (token === "[") {
      const items: unknown[] = [];
      for (let item = next(); item !== "]"; item = next()) items.push(valueFrom(item));
      return items;
    }
    if (token === "{") {
      const members: [string, unknown][] = [];
      for (let key = next(); key !== "}"; key = next()) members.push([unquote(key), valueFrom(next())]);
      return Object.fromEntries(members);
    }
    if (token.startsWith('"')) return unquote(token);
    const number = Number(token);
    if (Number.isNaN(number)) return LITERALS[token];
    return String(number) === token ? number : new Exact(token);
  }
  return valueFrom(next());
}

/** Like `JSON.parse` for text that is known to be valid, with an `ExactNumber` wherever digits would change. */
export function parseExact(text: string, Exact = ExactNumber): unknown {
  return MAY_BE_INEXACT.test(text) ? parseTokens(text, Exact) : JSON.parse(text);
}

/** Like `JSON.stringify` for plain data, in which an `ExactNumber` is written with its own digits. */
export function stringifyExact(value: unknown): string {
  if (value instanceof ExactNumber) return value.toString();
  if (Array.isArray(value)) return `[${value.map(stringifyExact).join(",")}]`;
  if (!isJsonObject(value)) return JSON.stringify(value) ?? "null";
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${stringifyExact(member)}`).join(",")}}`;
}

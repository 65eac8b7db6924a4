// JSON.parse rounds big numbers and reorders keys, so event data is cut out of the text instead.
// Only the members that are cut out are checked: the rest is left to JSON.parse.
import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  endOfValue,
  INVALID,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from "./json-syntax.js";

export interface DataSlice {
  /** The text of the object's `data` member, if it has one. */
  text: string | undefined;
  isValid: boolean;
  /** The object has several `data` members; `text` is the last, as in JSON.parse. */
  repeated: boolean;
  /** Where `text`, with the white space around it, lies in the document. */
  start: number;
  end: number;
}

export interface SliceOptions {
  /** The member to find, if not `data`. */
  name?: string;
  /**
   * Bounds on the nesting below the level, on the objects at it, and on the commas and brackets that stand outside
   * the members found. Passing one throws what `exceeded` gives.
   */
  limits?: { depth: number; objects: number; others?: number; exceeded(limit: "depth" | "objects" | "others"): Error };
}

const emptySlice = (): DataSlice => ({ text: undefined, isValid: false, repeated: false, start: 0, end: 0 });

function closingQuote(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let before = at - 1;
    while (json.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return json.length;
}

function spells(key: string, name: string): boolean {
  return (key.includes("\\") ? JSON.parse(key) : key.slice(1, -1)) === name;
}

/**
 * Finds `data` in each object at a nesting level, in one pass. Level 1 is the document itself;
 * level 3 is the items of `{"list": [{…}, {…}]}`.
 */
export function sliceData(json: string, level: number, { name = "data", limits }: SliceOptions = {}): DataSlice[] {
  const slices: DataSlice[] = [];
  let slice = emptySlice();
  let depth = 0;
  let keyStart = 0;
  let keyEnd = 0;
  let dataStart = -1;
  let dataEnd = INVALID;
  let others = 0;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      keyStart = at;
      at = closingQuote(json, at);
      keyEnd = at + 1;
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      depth++;
      if (limits && depth - level > limits.depth) throw limits.exceeded("depth");
      if (depth === level && code === OPEN_OBJECT) {
        if (slices.length === limits?.objects) throw limits.exceeded("objects");
        slice = emptySlice();
        slices.push(slice);
      }
    } else if (code === COLON) {
      if (depth !== level || !spells(json.slice(keyStart, keyEnd), name)) continue;
      dataStart = at + 1;
      // An invalid value is walked like the rest, which finds where it was meant to end.
      dataEnd = endOfValue(json, dataStart, limits?.depth);
      if (dataEnd !== INVALID) at = dataEnd - 1;
    } else if (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth === level && dataStart !== -1) {
        slice.repeated ||= slice.text !== undefined;
        slice.text = json.slice(dataStart, at).trim();
        slice.isValid = at === dataEnd;
        slice.start = dataStart;
        slice.end = at;
        dataStart = -1;
      }
      if (dataStart === -1 && limits?.others && ++others > limits.others) throw limits.exceeded("others");
      if (code !== COMMA) depth--;
    }
  }
  return slices;
}

/** The text of each item of an array that JSON.parse has taken. */
export function sliceItems(array: string): string[] {
  const items: string[] = [];
  for (let start = array.indexOf("[") + 1; ; ) {
    const end = endOfValue(array, start);
    if (end === INVALID) return items;
    items.push(array.slice(start, end).trim());
    start = end + 1;
  }
}

/** Drops the white space between tokens, and changes nothing else. */
export function minify(json: string): string {
  let result = "";
  let keptFrom = 0;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(json, at);
    else if (code <= 0x20) {
      result += json.slice(keptFrom, at);
      keptFrom = at + 1;
    }
  }
  return result + json.slice(keptFrom);
}

/** Writes `fields` as a JSON object whose last member is `data`, given as JSON text. */
export function stringifyWithData(fields: object, data: string): string {
  const head = JSON.stringify(fields).slice(0, -1);
  return `${head}${head === "{" ? "" : ","}"data":${data}}`;
}

const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;
/** Deeper levels are not indented further, which bounds the size of the result. */
const MAX_INDENT = 24;

/** Changes only the white space between tokens: parsing would round big numbers and reorder keys. */
export function indentJson(json: string): string {
  let depth = 0;
  const newLine = (step: number) => {
    depth += step;
    return `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  };
  return json.replace(STRING_OR_PUNCTUATION, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    if (token === ":") return ": ";
    return token.startsWith('"') ? token : token.replace(/\s/g, "");
  });
}

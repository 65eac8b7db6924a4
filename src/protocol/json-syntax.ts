export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const SPACE = 0x20;

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids them in strings.
const STRING = /"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"/y;
const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

// Each function gives the place after what it has read, or INVALID.
export const INVALID = -1;

function endOfToken(token: RegExp, text: string, start: number): number {
  token.lastIndex = start;
  return token.test(text) ? token.lastIndex : INVALID;
}

function endOfSpace(text: string, start: number): number {
  for (let at = start; ; at++) {
    const code = text.charCodeAt(at);
    if (code > SPACE || (code !== SPACE && code !== 0x0a && code !== 0x0d && code !== 0x09)) return at;
  }
}

function endOfKey(text: string, start: number): number {
  const end = endOfToken(STRING, text, endOfSpace(text, start));
  if (end === INVALID) return INVALID;
  const colon = endOfSpace(text, end);
  return text.charCodeAt(colon) === COLON ? colon + 1 : INVALID;
}

/**
 * Reads one value that JSON.parse would take, with the white space around it. It builds nothing, so it is quicker,
 * and parsed values can take twenty times the size of their text. Nesting past `deepest` counts as invalid.
 */
export function endOfValue(text: string, start: number, deepest = Number.POSITIVE_INFINITY): number {
  const outerClosers: number[] = [];
  let closer = 0;
  for (let at = start; ; at++) {
    if (closer === CLOSE_OBJECT) at = endOfKey(text, at);
    if (at === INVALID) return INVALID;
    at = endOfSpace(text, at);
    const first = text.charCodeAt(at);
    if (first === OPEN_OBJECT || first === OPEN_ARRAY) {
      if (outerClosers.push(closer) > deepest) return INVALID;
      closer = first === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
      if (text.charCodeAt(endOfSpace(text, at + 1)) !== closer) continue;
      at++;
    } else at = endOfToken(first === QUOTE ? STRING : LITERAL, text, at);
    if (at === INVALID) return INVALID;

    at = endOfSpace(text, at);
    while (closer !== 0 && text.charCodeAt(at) === closer) {
      closer = outerClosers.pop() as number;
      at = endOfSpace(text, at + 1);
    }
    if (closer === 0) return at;
    if (text.charCodeAt(at) !== COMMA) return INVALID;
  }
}

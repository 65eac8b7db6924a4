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

/** For form fields, where a blank means that there is no value. */
export function optionalJsonError(text: string): string | null {
  try {
    if (text.trim()) JSON.parse(text);
    return null;
  } catch (error) {
    return `This is not valid JSON: ${(error as Error).message}`;
  }
}

/** For valid JSON that is sent as a value, not as text. */
export function roundedNumberError(text: string): string | null {
  let rounded = false;
  JSON.parse(text.trim() || "null", (_key, value) => {
    rounded ||= typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return value;
  });
  return rounded ? `Numbers beyond ${Number.MAX_SAFE_INTEGER} would be rounded, and cannot be used here.` : null;
}

export function parseOptionalJson<Value>(text: string): Value | null {
  return text.trim() ? JSON.parse(text) : null;
}

export function formatOptionalJson(value: unknown): string {
  return value === null || value === undefined ? "" : JSON.stringify(value, null, 2);
}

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

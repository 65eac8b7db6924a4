/** Only dots divide a type. `/` and `:` are part of a word, for names such as `orders/create`. */
const WORD = "[A-Za-z0-9_/:-]+";
const WORDS = `${WORD}(\\.${WORD})*`;
export const TYPE_SYNTAX = `^${WORDS}$`;
export const PATTERN_SYNTAX = `^(\\*|${WORDS}(\\.\\*)?)$`;

/** Types under `webhook.` are Inturn's own: notices and test sends. */
export function isReservedType(type: string): boolean {
  return type.startsWith("webhook.");
}

/** `card.*` matches any depth below `card.`; `*` matches all but the reserved types. */
export function matchesPattern(pattern: string, type: string): boolean {
  if (pattern === "*") return !isReservedType(type);
  return pattern.endsWith(".*") ? type.startsWith(pattern.slice(0, -1)) : pattern === type;
}

export function matchesAnyPattern(patterns: readonly string[], type: string): boolean {
  return patterns.some((pattern) => matchesPattern(pattern, type));
}

/** Every pattern that matches a type. */
export function patternsMatching(type: string): string[] {
  const prefixes = [...type.matchAll(/\./g)].map(({ index }) => `${type.slice(0, index)}.*`);
  return [type, ...prefixes, ...(isReservedType(type) ? [] : ["*"])];
}

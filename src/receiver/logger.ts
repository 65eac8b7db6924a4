import { inspect } from "node:util";

/** `console` and pino both fit. Lines hold no secrets or payloads, but do quote the errors that handlers throw. */
export interface Logger {
  warn(message: string): void;
  error(message: string): void;
}

export const consoleLogger: Logger = {
  warn: (message) => console.warn(`inturn: ${message}`),
  error: (message) => console.error(`inturn: ${message}`),
};

/** One bounded line, safe for a terminal and for PostgreSQL. */
export function describeError(error: unknown): string {
  const text = error instanceof Error ? error.message || String((error as { code?: unknown }).code ?? error) : error;
  return (typeof text === "string" ? text : inspect(text)).slice(0, 2000).replaceAll(/\p{Cc}+/gu, " ");
}

import { Problem } from "../protocol/problem.js";

type Write = (fields: object, message: string) => void;

/** The part of a pino logger that Inturn uses. Nothing that it is given holds a secret or a payload. */
export interface Log {
  info: Write;
  warn: Write;
  error: Write;
}

const REPEAT_AFTER_MS = 10_000;
const MOST_REMEMBERED = 100;

/** Gives a function that logs errors. An outage fails many things in one way, so each message is logged only so often. */
export function createErrorReporter(log: Log): (error: unknown) => void {
  const loggedAt = new Map<string, number>();
  return (thrown) => {
    const error = (thrown instanceof Problem && thrown.cause ? thrown.cause : thrown) as Error;
    // JSON.parse quotes the text that it fails on.
    const message = error instanceof SyntaxError ? "Some JSON could not be parsed." : String(error.message);
    const now = performance.now();
    if (now - (loggedAt.get(message) ?? Number.NEGATIVE_INFINITY) < REPEAT_AFTER_MS) return;
    if (loggedAt.size >= MOST_REMEMBERED) loggedAt.clear();
    loggedAt.set(message, now);
    const frames = error.stack?.split("\n").filter((line) => line.startsWith("    at "));
    if (thrown instanceof Problem) log.error({ code: thrown.code }, message);
    else log.error({ stack: frames?.join("\n") }, message);
  };
}

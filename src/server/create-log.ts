import { pino } from "pino";
import type { Log } from "../services/log.js";

/** JSON lines on standard output or, with `printLine`, lines for a person. */
export function createLog(level: string, printLine?: (line: string) => void): Log {
  const options = {
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (name: string) => ({ level: name }) },
  };
  if (!printLine) return pino(options, process.stdout);
  return pino(
    { ...options, base: null },
    {
      write(line) {
        const { level: name, time, msg, ...fields } = JSON.parse(line);
        const details = name === "info" || Object.keys(fields).length === 0 ? "" : ` ${JSON.stringify(fields)}`;
        printLine(`${time.slice(11, 19)} ${name === "info" ? "" : `${name}: `}${msg}${details}`);
      },
    },
  );
}

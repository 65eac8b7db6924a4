import { createContext, Script } from "node:vm";

let sandbox: { work?: (() => void) | undefined } | undefined;
const callWork = new Script("work()");

/**
 * Runs synchronous work, and stops it wherever it is once the time is up, even inside a regular expression. No
 * `finally` block runs then. False if it was stopped. Each call starts a watchdog thread, so give it work in bulk.
 */
export function finishesWithin(milliseconds: number, work: () => void): boolean {
  sandbox ??= createContext({});
  sandbox.work = work;
  try {
    callWork.runInContext(sandbox, { timeout: Math.ceil(milliseconds) });
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  } finally {
    sandbox.work = undefined;
  }
}

import type { ProblemData } from "../../protocol/problem.js";
import type { StoreConfig } from "../core/transaction.js";
import type { Call, Committed } from "../operations.js";

export interface WorkerSetup {
  file: string;
  config: StoreConfig;
  readonly: boolean;
}

export type Request = Call | { name: "migrate" | "close"; now: number };

/** A worker answers its requests one by one, in order. */
export type Reply =
  { committed: Committed | undefined } | { problem: ProblemData } | { error: Error; unavailable: boolean };

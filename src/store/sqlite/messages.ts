import type { ProblemData } from "../../protocol/problem.js";
import type { Changes, StoreConfig } from "../core/transaction.js";
import type { Call } from "../scheduling/calls.js";

export interface WorkerSetup {
  file: string;
  config: StoreConfig;
  readonly: boolean;
}

/** `migrate` answers with the names of the operations that are queries. */
export type Task = Call | { name: "migrate" | "close"; now: number };

/** `drop` withdraws the task with that id, unless it has begun. */
export type Request = { id: number; task: Task; isDroppable: boolean } | { drop: number };

export type Answer = { result: unknown } | { problem: ProblemData } | { error: Error; unavailable: boolean };

/** A commit's changes come before the answers to its calls. */
export type Reply = { changes: Changes } | { id: number; answer: Answer };

/** A busy turn of the event loop is not waited out, or the two threads would only ever work in turns. */
const LONGEST_GATHER_MS = 2;

/** Gives a function that posts messages in lists, since each post between threads has a price of its own. */
export function gatherMessages<Message>(post: (messages: Message[]) => void): (message: Message) => void {
  let messages: Message[] = [];
  let gatheringSince = 0;
  function flush(): void {
    const gathered = messages;
    messages = [];
    if (gathered.length > 0) post(gathered);
  }
  return (message) => {
    if (messages.push(message) === 1) {
      gatheringSince = performance.now();
      setImmediate(flush);
    } else if (performance.now() - gatheringSince > LONGEST_GATHER_MS) flush();
  };
}

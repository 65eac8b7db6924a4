import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Problem } from "../../protocol/problem.js";
import { isOutage, storeUnavailable } from "../core/errors.js";
import { createMemory } from "../core/transaction.js";
import { operations } from "../operations.js";
import { operationOf, runStep, type Step } from "../scheduling/calls.js";
import { Scheduler } from "../scheduling/scheduler.js";
import { refuseBackup } from "./backup-mark.js";
import { SqliteDatabase } from "./database.js";
import { type Answer, gatherMessages, type Reply, type Request, type Task, type WorkerSetup } from "./messages.js";

const UNAVAILABLE = /^SQLITE_(FULL|IOERR|BUSY|CANTOPEN|READONLY|NOMEM)/;

const port = parentPort as MessagePort;
const { file, config, readonly } = workerData as WorkerSetup;
const memory = createMemory(config);
const droppable = new Map<number, AbortController>();
let opened: SqliteDatabase | undefined;

function open(): SqliteDatabase {
  opened ??= new SqliteDatabase(file, { readonly });
  return opened;
}

function translate(error: Error & { code?: string }): never {
  throw UNAVAILABLE.test(error.code ?? "") ? storeUnavailable(error) : error;
}

async function execute(step: Step) {
  const database = open();
  const mode = operationOf(step).kind === "write" ? "immediate" : "deferred";
  return database.transact(mode, (commit) => runStep(database.connection, memory, step, commit));
}

const reply = gatherMessages<Reply>((replies) => {
  port.postMessage(replies);
  if (scheduler.isIdle) opened?.checkpointEarly();
});

// The scheduler is in this thread, so the next step is chosen, and filled, at the last moment.
const scheduler: Scheduler = new Scheduler({
  slots: 1,
  slotsPerOrg: 1,
  execute: (step) => execute(step).catch(translate),
  onCommit: (changes) => reply({ changes }),
});

async function manage({ name, now }: Task): Promise<string[] | undefined> {
  if (name === "close") {
    await scheduler.close();
    opened?.native.close();
    opened = undefined;
    return undefined;
  }
  refuseBackup(open().native);
  await open().migrate(memory.cipher, now);
  return Object.entries(operations).flatMap(([name, { kind }]) => (kind === "query" ? name : []));
}

function toAnswer(thrown: Error): Answer {
  const unavailable = isOutage(thrown);
  if (thrown instanceof Problem && !unavailable) return { problem: thrown.toData() };
  const { message, stack } = unavailable ? (thrown.cause as Error) : thrown;
  // Only a plain Error keeps its message on the way to another thread.
  return { error: Object.assign(new Error(message), { stack }), unavailable };
}

function handle(request: Request): void {
  if ("drop" in request) return droppable.get(request.drop)?.abort();
  const { id, task, isDroppable } = request;
  if (isDroppable) droppable.set(id, new AbortController());
  const answer = (answer: Answer) => {
    droppable.delete(id);
    reply({ id, answer });
  };
  ("input" in task ? scheduler.run(task, droppable.get(id)?.signal) : manage(task).catch(translate)).then(
    (result) => answer({ result }),
    (error) => answer(toAnswer(error)),
  );
}

port.on("message", (requests: Request[]) => requests.forEach(handle));

import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { Problem } from "../../protocol/problem.js";
import { createMemory } from "../core/transaction.js";
import { type Call, type Committed, isWrite, runOperation } from "../operations.js";
import { refuseBackup } from "./backup-mark.js";
import { SqliteDatabase } from "./database.js";
import type { Reply, Request, WorkerSetup } from "./messages.js";

const MOST_CALLS_PER_COMMIT = 32;
const UNAVAILABLE = /^SQLITE_(FULL|IOERR|BUSY|CANTOPEN|READONLY|NOMEM)/;

const port = parentPort as MessagePort;
const { file, config, readonly } = workerData as WorkerSetup;
const memory = createMemory(config);
let opened: SqliteDatabase | undefined;

function open(): SqliteDatabase {
  opened ??= new SqliteDatabase(file, { readonly });
  return opened;
}

async function handle(request: Request): Promise<Committed | undefined> {
  const database = open();
  if (!("input" in request)) {
    if (request.name === "migrate") {
      refuseBackup(database.native);
      await database.migrate(memory.cipher, request.now);
    } else database.native.close();
    return undefined;
  }
  return database.transact(isWrite(request.name) ? "immediate" : "deferred", (commit) =>
    runOperation(database.connection, memory, request, commit),
  );
}

async function answer(request: Request): Promise<Reply> {
  try {
    return { committed: await handle(request) };
  } catch (thrown) {
    if (thrown instanceof Problem) return { problem: thrown.toData() };
    const { message, stack, code = "" } = thrown as Error & { code?: string };
    // Only a plain Error keeps its message on the way to another thread.
    return { error: Object.assign(new Error(message), { stack }), unavailable: UNAVAILABLE.test(code) };
  }
}

/** A caller's change, or the look-up of an org that comes before one. Such calls come in bulk during an import. */
function isManagement(request: Request): request is Call {
  return "input" in request && (request.actor !== undefined || request.name === "findOrg");
}

/** Lets several calls share one commit. If any is refused, each runs alone instead. */
async function answerTogether(calls: Call[]): Promise<Reply[]> {
  const replies: Reply[] = [];
  try {
    const database = open();
    await database.transact("immediate", async (commit) => {
      for (const call of calls)
        replies.push({ committed: await runOperation(database.connection, memory, call, () => {}) });
      commit();
    });
  } catch {
    // It may have learned of types from changes that are now undone.
    memory.catalog.forget();
    for (const [at, call] of calls.entries()) replies[at] = await answer(call);
  }
  return replies;
}

const waiting: Request[] = [];

async function answerWaiting(): Promise<void> {
  for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) waiting.push(next.message);
  while (waiting.length > 0) {
    const calls: Call[] = [];
    while (calls.length < MOST_CALLS_PER_COMMIT && waiting[0] && isManagement(waiting[0]))
      calls.push(waiting.shift() as Call);
    if (calls.length > 1 && calls.some((call) => isWrite(call.name)))
      for (const reply of await answerTogether(calls)) port.postMessage(reply);
    else for (const request of calls.length > 0 ? calls : waiting.splice(0, 1)) port.postMessage(await answer(request));
  }
  opened?.checkpointEarly();
}

let latest = Promise.resolve();
port.on("message", (request: Request) => {
  waiting.push(request);
  latest = latest.then(answerWaiting);
});

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Problem } from "../../protocol/problem.js";
import { type Committed, isWrite, type OperationName, runOperation } from "../operations.js";
import { createMemory } from "../transaction.js";
import { SqliteDatabase } from "./database.js";
import type { Reply, Request, WorkerSetup } from "./messages.js";

/** The operations that read no delivery and no index of events, and so need not wait for filing. */
const WITHOUT_FILING = new Set<OperationName>([
  "append",
  "findCaller",
  "findOrg",
  "findImpliedOrg",
  "readEventData",
  "readDestination",
  "findChores",
]);
const UNAVAILABLE = /^SQLITE_(FULL|IOERR|BUSY|CANTOPEN|READONLY|NOMEM)/;

const port = parentPort as MessagePort;
const { file, config, readonly } = workerData as WorkerSetup;
const memory = createMemory(config);
let opened: SqliteDatabase | undefined;

async function fileNow(database: SqliteDatabase): Promise<void> {
  if (readonly || !database.bulk.hasUnfiled()) return;
  await database.transact("immediate", async (commit) => {
    database.bulk.file();
    commit();
  });
}

async function handle(request: Request): Promise<Committed | undefined> {
  opened ??= new SqliteDatabase(file, { readonly });
  const database = opened;
  if (!("input" in request)) {
    if (request.name === "migrate") await database.migrate(memory.cipher, request.now);
    else if (request.name === "file") await fileNow(database);
    else database.native.close();
    return undefined;
  }
  const writes = isWrite(request.name);
  const needsFiling = !WITHOUT_FILING.has(request.name);
  if (needsFiling && !writes) await fileNow(database);
  return database.transact(writes ? "immediate" : "deferred", (commit) => {
    if (needsFiling && writes) database.bulk.file();
    return runOperation(database.connection, memory, request, commit);
  });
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

let latest = Promise.resolve();
port.on("message", (request: Request) => {
  latest = latest.then(async () => port.postMessage(await answer(request)));
});

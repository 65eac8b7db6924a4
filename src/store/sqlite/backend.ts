import { Problem } from "../../protocol/problem.js";
import type { Backend } from "../backend.js";
import { storeUnavailable } from "../core/errors.js";
import { SLOTS } from "../core/slots.js";
import type { Changes, StoreConfig } from "../core/transaction.js";
import { WorkerClient } from "./worker-client.js";

/** Writes run in one thread and queries in another, so that neither a slow disk nor a long list stalls sending. */
export async function openSqlite(
  file: string,
  config: StoreConfig,
  now: number,
  onCommit: (changes: Changes) => void,
): Promise<Backend> {
  const writer = new WorkerClient({ file, config, readonly: false }, onCommit);
  const reader = new WorkerClient({ file, config, readonly: true }, onCommit);
  let closed = false;
  // The thread names them, so that this one need not load the operations and their libraries.
  let queries: Set<string>;
  try {
    queries = new Set((await writer.send({ name: "migrate", now })) as string[]);
  } catch (error) {
    await writer.close();
    if (!(error instanceof Problem && error.cause)) throw error;
    throw new Error(`The database ${file} cannot be opened: ${(error.cause as Error).message}`);
  }

  return {
    run(call, signal) {
      if (closed) return Promise.reject(storeUnavailable(new Error("The store is closed.")));
      return (queries.has(call.name) ? reader : writer).send(call, signal);
    },
    async join(member) {
      queueMicrotask(() => member.adopt(Array.from({ length: SLOTS }, (_, slot) => slot)));
      return { lease: "", owns: () => true, mayStart: () => true, releaseAll: () => {}, leave: async () => {} };
    },
    async close() {
      if (closed) return;
      closed = true;
      await reader.close();
      await writer.close();
    },
  };
}

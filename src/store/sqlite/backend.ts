import { Problem } from "../../protocol/problem.js";
import type { Backend } from "../backend.js";
import { storeUnavailable } from "../core/errors.js";
import { SLOTS } from "../core/slots.js";
import type { StoreConfig } from "../core/transaction.js";
import type { Committed } from "../operations.js";
import { isQuery } from "../query-names.js";
import { WorkerClient } from "./worker-client.js";

/** Writes run in one thread and queries in another, so that neither a slow disk nor a long list stalls sending. */
export async function openSqlite(file: string, config: StoreConfig, now: number): Promise<Backend> {
  const writer = new WorkerClient({ file, config, readonly: false });
  const reader = new WorkerClient({ file, config, readonly: true });
  let closed = false;
  try {
    await writer.send({ name: "migrate", now });
  } catch (error) {
    await writer.close();
    if (!(error instanceof Problem && error.cause)) throw error;
    throw new Error(`The database ${file} cannot be opened: ${(error.cause as Error).message}`);
  }

  return {
    async run(call) {
      const reads = isQuery(call.name);
      if (closed) throw storeUnavailable(new Error("The store is closed."));
      return (await (reads ? reader : writer).send(call)) as Committed;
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

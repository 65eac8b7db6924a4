// A thread for the schema checks that take too long to run beside other orgs' work.
import { parentPort } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import { LIMITS } from "../../protocol/limits.js";
import { EventSchema, type Fault } from "../../rules/event-schema.js";
import { finishesWithin } from "../../rules/time-limit.js";
import type { CheckJob } from "./schema-threads.js";

const TOO_SLOW: Fault = {
  path: "",
  reason: `took more than the limit of ${LIMITS.schemaCheckSeconds} s to check. Simplify the schema's patterns and alternatives.`,
};

const schemas = new LRUCache<string, EventSchema>({
  maxSize: 2 * LIMITS.eventBytes,
  sizeCalculation: (_, text) => text.length,
  memoMethod: (text) => new EventSchema(text),
});

function inTime(check: () => Fault | null): Fault | null {
  let fault: Fault | null = TOO_SLOW;
  finishesWithin(LIMITS.schemaCheckSeconds * 1000, () => {
    fault = check();
  });
  return fault;
}

function run({ schema: text, data, isNew }: CheckJob): (Fault | null)[] {
  const schema = schemas.memo(text);
  const faults = isNew ? [inTime(() => schema.findMistake())] : [];
  for (const each of data) {
    if (faults.at(-1)) break;
    faults.push(inTime(() => schema.findFault(each)));
  }
  return faults;
}

parentPort?.on("message", (job: CheckJob) => parentPort?.postMessage(run(job)));

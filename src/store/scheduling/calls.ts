import { NO_ORG } from "../../fairness/turns.js";
import { claimKey, type IdempotentCall, saveAnswer } from "../core/idempotency.js";
import type { Operation } from "../core/operation.js";
import { type Actor, type Changes, type Connection, type Memory, noChanges } from "../core/transaction.js";
import { operations, type StoreOperationName } from "../operations.js";

/** One operation to run, as plain data, so that it can cross between threads. */
export interface Call {
  name: StoreOperationName;
  input: unknown;
  now: number;
  actor?: Actor | undefined;
  idempotency?: IdempotentCall | undefined;
}

/** Calls of one operation that share a transaction. */
export interface Step {
  name: StoreOperationName;
  calls: Call[];
  now: number;
  /** The orgs whose SQL publishes have been taken in since these calls were made. */
  drainedOrgs: readonly number[];
}

export interface Committed {
  /** One for each call. */
  results: unknown[];
  changes: Changes;
  /** By org: rows that were changed beyond what its calls were known to weigh. */
  extraWeight: Map<number, number>;
}

export function operationOf({ name }: Pick<Call, "name">): Operation<unknown, unknown> {
  return operations[name] as Operation<unknown, unknown>;
}

export function orgsOf(call: Call): readonly number[] {
  return operationOf(call).orgsOf?.(call.input) ?? [(call.input as { orgId?: number } | undefined)?.orgId ?? NO_ORG];
}

/** Runs a step inside a transaction that has begun. `commit` ends it. */
export async function runStep(
  connection: Connection,
  memory: Memory,
  step: Step,
  commit: (changes: Changes) => unknown,
): Promise<Committed> {
  const { now, drainedOrgs, calls } = step;
  const own = {
    now,
    drainedOrgs,
    actor: undefined as Actor | undefined,
    changes: noChanges(),
    extraWeight: new Map<number, number>(),
    afterCommit: [] as (() => void)[],
  };
  // Spreading these would give each transaction a hidden class of its own, which only a full collection frees.
  const tx = Object.assign(own, connection, memory);
  const operation = operationOf(step);
  let results: unknown[] = [];
  if ("runTogether" in operation) {
    const inputs = calls.map((call) => call.input);
    results = await operation.runTogether(tx, inputs);
  } else {
    for (const { input, actor, idempotency } of calls) {
      tx.actor = actor;
      const earlier = idempotency && (await claimKey(tx, idempotency));
      const result = earlier ? earlier.answer : await operation.run(tx, input);
      if (idempotency && !earlier) await saveAnswer(tx, { call: idempotency, answer: result });
      results.push(result);
    }
  }
  await commit(tx.changes);
  for (const action of tx.afterCommit) action();
  return { results, changes: tx.changes, extraWeight: tx.extraWeight };
}

import type { Backend, Member, Membership, Supervisor } from "./backend.js";
import type { Operation } from "./core/operation.js";
import type { Changes, StoreConfig } from "./core/transaction.js";
import type { StoreOperationName, StoreOperations } from "./operations.js";
import type { Call } from "./scheduling/calls.js";

export interface CallContext extends Pick<Call, "actor" | "idempotency"> {
  /** Drops the call, unless it has begun. */
  signal?: AbortSignal;
}

type Signature<Name extends StoreOperationName> =
  StoreOperations[Name] extends Operation<infer Input, infer Result> ? { input: Input; result: Result } : never;
type InputOf<Name extends StoreOperationName> = Signature<Name>["input"] extends undefined
  ? [input?: undefined]
  : [input: Signature<Name>["input"]];
export type ResultOf<Name extends StoreOperationName> = Awaited<Signature<Name>["result"]>;

export type StoreLocation = { sqliteFile: string } | { postgresUrl: string; supervisor?: Supervisor | undefined };

/** Runs whole operations, each committed whole or not at all, in the same way on either database. */
export class Store {
  /** Hears of each commit's changes before its caller does. */
  onChanges: (changes: Changes) => void = () => {};

  #backend!: Backend;

  private constructor(private readonly now: () => number) {}

  static async open(location: StoreLocation, config: StoreConfig, now: () => number = Date.now): Promise<Store> {
    const store = new Store(now);
    const onCommit = (changes: Changes) => store.onChanges(changes);
    store.#backend =
      "sqliteFile" in location
        ? await (await import("./sqlite/backend.js")).openSqlite(location.sqliteFile, config, now(), onCommit)
        : await (await import("./postgres/backend.js")).openPostgres(location, config, now, onCommit);
    return store;
  }

  run<Name extends StoreOperationName>(
    name: Name,
    ...[input, context]: [...InputOf<Name>, context?: CallContext]
  ): Promise<ResultOf<Name>> {
    const { actor, idempotency, signal } = (context ?? {}) as CallContext;
    return this.#backend.run({ name, input, now: this.now(), actor, idempotency }, signal) as Promise<ResultOf<Name>>;
  }

  /** Takes a share of the sending. */
  join(member: Member): Promise<Membership> {
    return this.#backend.join(member);
  }

  close(): Promise<void> {
    return this.#backend.close();
  }
}

import type { Backend, Member, Membership, Supervisor } from "./backend.js";
import type { Changes, StoreConfig } from "./core/transaction.js";
import type { Call, StoreOperationName, StoreOperations } from "./operations.js";

export type CallContext = Pick<Call, "actor" | "idempotency">;
type InputOf<Name extends StoreOperationName> =
  Parameters<StoreOperations[Name]> extends [unknown, infer Input] ? [input: Input] : [input?: undefined];
export type ResultOf<Name extends StoreOperationName> = Awaited<ReturnType<StoreOperations[Name]>>;

export type StoreLocation = { sqliteFile: string } | { postgresUrl: string; supervisor?: Supervisor | undefined };

/** Runs whole operations, each committed whole or not at all, in the same way on either database. */
export class Store {
  /** Hears of each commit's changes before its caller does. */
  onChanges: (changes: Changes) => void = () => {};

  private constructor(
    private readonly backend: Backend,
    private readonly now: () => number,
  ) {}

  static async open(location: StoreLocation, config: StoreConfig, now: () => number = Date.now): Promise<Store> {
    const backend =
      "sqliteFile" in location
        ? await (await import("./sqlite/backend.js")).openSqlite(location.sqliteFile, config, now())
        : await (await import("./postgres/backend.js")).openPostgres(location, config, now);
    return new Store(backend, now);
  }

  async run<Name extends StoreOperationName>(
    name: Name,
    ...[input, context]: [...InputOf<Name>, context?: CallContext]
  ): Promise<ResultOf<Name>> {
    const { result, changes } = await this.backend.run({ name, input, now: this.now(), ...(context as CallContext) });
    this.onChanges(changes);
    if (changes.schemaCheck) await changes.schemaCheck;
    return result as ResultOf<Name>;
  }

  /** Takes a share of the sending. */
  join(member: Member): Promise<Membership> {
    return this.backend.join(member);
  }

  close(): Promise<void> {
    return this.backend.close();
  }
}

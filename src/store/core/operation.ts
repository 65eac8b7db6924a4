import type { Transaction } from "./transaction.js";

// A step holds its orgs' locks, and on SQLite the only writer. These bounds keep it to some tens of milliseconds.

/** Weight is counted in narrow rows that are written unread, such as new deliveries. */
export const STEP_WEIGHT = 4000;
/** For rows that are read, changed and written back. */
export const ROWS_PER_STEP = 500;
/** Of events' data or attempt logs. */
export const BYTES_PER_STEP = 1024 * 1024;

export interface Traits<Input> {
  /**
   * `lookup`: a short read on which sending or publishing waits. `query`: a read for people, which may take longer,
   * and so has connections or a thread of its own.
   */
  kind: "write" | "lookup" | "query";
  /** The orgs that it locks. The first pays for it. By default that is the input's `orgId`, if it has one. */
  orgsOf?(input: Input): readonly number[];
  /** About what a call weighs. With this, calls that wait together share a transaction. */
  weigh?(input: Input): number;
  /** For a write that waits until no other write runs. */
  excludesWriters?: true;
}

/** Something that the store does whole or not at all, and all that the scheduler and the databases must know of it. */
export type Operation<Input, Result> = Traits<Input> &
  (
    | { run(tx: Transaction, input: Input): Promise<Result> }
    /** Takes the inputs of several calls, and gives a result for each. A refusal is a result, and is not thrown. */
    | { runTogether(tx: Transaction, inputs: Input[]): Promise<Result[]> }
  );

type Run<Input, Result> = (tx: Transaction, input: Input) => Promise<Result>;
type Declared<Input> = Omit<Traits<NoInfer<Input>>, "kind">;

const declare =
  (kind: Traits<unknown>["kind"]) =>
  <Result, Input = undefined>(run: Run<Input, Result>, traits: Declared<Input> = {}): Operation<Input, Result> => ({
    kind,
    run,
    ...traits,
  });

export const write = declare("write");
export const lookup = declare("lookup");
export const query = declare("query");

export function together<Input, Result>(
  kind: Traits<unknown>["kind"],
  runTogether: Run<Input[], Result[]>,
  traits: Declared<Input> & Required<Pick<Declared<Input>, "weigh">>,
): Operation<Input, Result> {
  return { kind, runTogether, ...traits };
}

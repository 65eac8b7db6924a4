import { FairPool } from "../../fairness/fair-pool.js";
import type { WireEvent } from "../../protocol/wire.js";
import { StartLimit } from "./start-limit.js";

const MIB = 1024 * 1024;
const BUFFER_BYTES = 24 * MIB;
const LANE_BUFFER_BYTES = MIB;
/** An attempt holds its data twice: as text, and in the signed body. */
const LARGE_BODY_BYTES = 12 * MIB;
const READS_AT_ONCE = { all: 16, perOrg: 4 };

/** An attempt with at most this much data never waits for memory. */
export const SMALL_DATA_BYTES = 32 * 1024;

/** Roughly what a delivery takes in memory, and what its event takes apart from the data. */
const DELIVERY_BYTES = 100;
const EVENT_BYTES = 300;

export function weightOf(event: WireEvent): number {
  return DELIVERY_BYTES + EVENT_BYTES + event.data.length;
}

/** What one attempt needs of the budgets. */
export interface Demand {
  orgId: number;
  size: number;
  /** The attempt of a failing webhook, or one beside others of its own. Such attempts get half of a budget at most. */
  yields: boolean;
}

interface Limit {
  pool: FairPool;
  amountFor(demand: Demand): number;
}

function limitsOf(capacity: number, amountFor: Limit["amountFor"]): Limit[] {
  return [
    { pool: new FairPool(Math.ceil(capacity / 2)), amountFor: (demand) => (demand.yields ? amountFor(demand) : 0) },
    { pool: new FairPool(capacity), amountFor },
  ];
}

/** The limits that all lanes share: on sockets, memory, reads of the store and the event loop's time. */
export class Budgets {
  readonly reads = new FairPool(READS_AT_ONCE.all, READS_AT_ONCE.perOrg);
  readonly starts = new StartLimit();
  lanes = 0;
  /** The bytes of what waits in lanes. An event counts once, however many lanes hold it. */
  #buffered = 0;
  readonly #holders = new Map<WireEvent, number>();
  /** In the order in which they are taken. */
  readonly #limits: Limit[];

  constructor(sockets: number) {
    this.#limits = [
      ...limitsOf(LARGE_BODY_BYTES, ({ size }) => (size > SMALL_DATA_BYTES ? size : 0)),
      ...limitsOf(sockets, () => 1),
    ];
  }

  /** How much one lane may buffer now. Whatever this says, it may hold its next delivery. */
  get laneBytes(): number {
    return this.#buffered > BUFFER_BYTES * 1.5 ? 0 : Math.min(LANE_BUFFER_BYTES, BUFFER_BYTES / this.lanes);
  }

  get isPlentiful(): boolean {
    return this.#buffered < BUFFER_BYTES / 2;
  }

  hold(event: WireEvent): void {
    const holders = this.#holders.get(event) ?? 0;
    this.#holders.set(event, holders + 1);
    this.#buffered += holders === 0 ? weightOf(event) : DELIVERY_BYTES;
  }

  letGo(event: WireEvent): void {
    const holders = (this.#holders.get(event) ?? 1) - 1;
    if (holders === 0) this.#holders.delete(event);
    else this.#holders.set(event, holders);
    this.#buffered -= holders === 0 ? weightOf(event) : DELIVERY_BYTES;
  }

  /** Takes a socket, and memory, for an attempt. Gives a promise only if the caller has to wait. */
  acquire(demand: Demand, from = 0): Promise<void> | undefined {
    for (let at = from; at < this.#limits.length; at++) {
      const { pool, amountFor } = this.#limits[at] as Limit;
      const amount = amountFor(demand);
      const turn = amount > 0 && pool.acquire(demand.orgId, amount);
      if (turn) return turn.then(() => this.acquire(demand, at + 1));
    }
    return undefined;
  }

  release(demand: Demand): void {
    for (const { pool, amountFor } of this.#limits) {
      const amount = amountFor(demand);
      if (amount > 0) pool.release(demand.orgId, amount);
    }
  }
}

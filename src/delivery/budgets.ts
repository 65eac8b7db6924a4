import type { WireEvent } from "../protocol/wire.js";
import { FairPool } from "./fair-pool.js";

const MIB = 1024 * 1024;
const BUFFER_BYTES = 24 * MIB;
const LANE_BUFFER_BYTES = MIB;
const LARGE_BODY_BYTES = 24 * MIB;
const READS_AT_ONCE = 4;

/** An attempt with at most this much data never waits for memory. */
export const SMALL_DATA_BYTES = 32 * 1024;

/** Roughly what a delivery takes in memory, and what its event takes apart from the data. */
const DELIVERY_BYTES = 100;
const EVENT_BYTES = 300;

export function weightOf(event: WireEvent): number {
  return DELIVERY_BYTES + EVENT_BYTES + event.data.length;
}

export interface Claim {
  orgId: number;
  size: number;
  /** The attempt of a failing webhook, or one beside others of its own. Such attempts get half of a budget at most. */
  yields: boolean;
}

/** The limits that all lanes share: on sockets, on memory, and on reads of the store. */
export class Budgets {
  readonly reads = new FairPool(READS_AT_ONCE);
  lanes = 0;
  /** The bytes of what waits in lanes. An event counts once, however many lanes hold it. */
  #buffered = 0;
  readonly #holders = new Map<WireEvent, number>();
  readonly #sockets: [yielding: FairPool, all: FairPool];
  readonly #largeBodies = [new FairPool(LARGE_BODY_BYTES / 2), new FairPool(LARGE_BODY_BYTES)];

  constructor(sockets: number) {
    this.#sockets = [new FairPool(Math.ceil(sockets / 2)), new FairPool(sockets)];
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

  /** Runs an attempt once there is a socket, and memory, for it. */
  async within<Result>({ orgId, size, yields }: Claim, attempt: () => Promise<Result>): Promise<Result> {
    const needs: [FairPool, number][] = [];
    const from = yields ? 0 : 1;
    if (size > SMALL_DATA_BYTES) for (const pool of this.#largeBodies.slice(from)) needs.push([pool, size]);
    for (const pool of this.#sockets.slice(from)) needs.push([pool, 1]);
    for (const [pool, amount] of needs) {
      const turn = pool.acquire(orgId, amount);
      if (turn) await turn;
    }
    try {
      return await attempt();
    } finally {
      for (const [pool, amount] of needs) pool.release(orgId, amount);
    }
  }
}

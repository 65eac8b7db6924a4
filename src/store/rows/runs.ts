import { sql } from "kysely";
import { bulkDelete, bulkInsert } from "../core/bulk.js";
import { type Row, STATUS } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";

// Nearly every delivery succeeds at its first attempt and never changes again. Those leave the `deliveries` table for
// a run: one record for many successes of a webhook. The table then stays small, and retention deletes few rows.
//
// A webhook's runs never overlap, so the only run that can hold an id is the first one whose `last_id` reaches it.

export type Run = Row<"delivery_runs">;
export type DeliveryKey = [webhookId: number, id: number];

/** A longer record would take a page of its own in SQLite, and be moved out of its table by PostgreSQL. */
const RUN_BYTES = 900;
const LONGEST_LOG = RUN_BYTES / 2;

/** Each number is the step from the entry before. The log is left out where it is the same, as within a batch. */
type Entry = [id: number, sequence: number, eventAt: number, log?: unknown];
type Packed = Pick<Row<"deliveries">, "id" | "sequence" | "event_at" | "log">;

const BEFORE_FIRST: Packed = { id: 0, sequence: 0, event_at: 0, log: null };

function entryText({ id, sequence, event_at, log }: Packed, before = BEFORE_FIRST): string {
  const steps = `${id - before.id},${sequence - before.sequence},${event_at - before.event_at}`;
  return log === before.log ? `[${steps}]` : `[${steps},${log}]`;
}

export const insertRuns = bulkInsert("delivery_runs", ["webhook_id", "last_id", "finished_at", "entries"]);
export const deleteRuns = bulkDelete("delivery_runs", ["webhook_id", "last_id"]);

export function fitsInRun({ log }: Pick<Packed, "log">): boolean {
  return log !== null && log.length <= LONGEST_LOG;
}

export function packEntries(deliveries: readonly Packed[]): string {
  return deliveries.map((delivery, at) => entryText(delivery, deliveries[at - 1])).join();
}

/** Takes one webhook's successes, in the order of their ids. */
export function packRuns(deliveries: readonly Row<"deliveries">[]): Run[] {
  const runs: Run[] = [];
  for (const [at, delivery] of deliveries.entries()) {
    const { webhook_id, id: last_id } = delivery;
    const [run, entry] = [runs.at(-1), entryText(delivery, deliveries[at - 1])];
    const finishedAt = delivery.finished_at ?? 0;
    if (run && run.entries.length + entry.length < RUN_BYTES) {
      run.last_id = last_id;
      run.finished_at = Math.max(run.finished_at, finishedAt);
      run.entries += `,${entry}`;
    } else runs.push({ webhook_id, last_id, finished_at: finishedAt, entries: entryText(delivery) });
  }
  return runs;
}

export function unpackRun({ webhook_id, finished_at, entries }: Run): Row<"deliveries">[] {
  let { id, sequence, event_at, log } = BEFORE_FIRST;
  return (JSON.parse(`[${entries}]`) as Entry[]).map((entry) => {
    id += entry[0];
    sequence += entry[1];
    event_at += entry[2];
    if (entry.length > 3) log = JSON.stringify(entry[3]);
    return {
      webhook_id,
      org_id: null,
      id,
      position: id,
      sequence,
      event_at,
      status: STATUS.succeeded,
      queue_key: null,
      next_attempt_at: null,
      attempts: 1,
      tries: 0,
      success_epoch: null,
      finished_at,
      log,
    };
  });
}

/** The runs that may hold these deliveries. */
export async function findRuns(tx: Transaction, keys: readonly DeliveryKey[]): Promise<Run[]> {
  if (keys.length === 0) return [];
  const reaching = sql`(
    select delivery.first, (
      select last_id from delivery_runs as run where run.webhook_id = delivery.first and run.last_id >= delivery.second
      order by run.last_id limit 1
    ) as second from ${tx.pairs(keys)} as delivery
  )`;
  const runs = tx.db.selectFrom("delivery_runs").selectAll();
  return runs.where(tx.lookUp("delivery_runs", ["webhook_id", "last_id"], reaching)).execute();
}

/** Up to `count` ids from a webhook's runs, going up or down from `from`, which is left out. */
export async function listRunIds(
  tx: Transaction,
  webhookId: number,
  from: number,
  direction: "asc" | "desc",
  count: number,
): Promise<number[]> {
  const isUp = direction === "asc";
  const beyond = tx.db
    .selectFrom("delivery_runs")
    .selectAll()
    .where("webhook_id", "=", webhookId)
    .where("last_id", isUp ? ">" : "<", from)
    .orderBy("last_id", direction)
    .limit(count);
  const runs = await Promise.all([isUp ? [] : findRuns(tx, [[webhookId, from]]), beyond.execute()]);
  const ids: number[] = [];
  for (const run of runs.flat()) {
    if (ids.length >= count) break;
    const own = unpackRun(run).map(({ id }) => id);
    ids.push(...(isUp ? own.filter((id) => id > from) : own.filter((id) => id < from).reverse()));
  }
  return ids.slice(0, count);
}

import { type SqlBool, sql } from "kysely";
import { bulkDelete, bulkUpdate } from "../core/bulk.js";
import { BYTES_PER_STEP, ROWS_PER_STEP } from "../core/operation.js";
import { takeFitting } from "../core/paging.js";
import type { Tables } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { deleteWebhookStats, subtractOrgStats } from "../deliveries/stats.js";
import { PUBLISH_SCOPES, publishScopeOf } from "../events/admission.js";
import { deleteDeliveries, LOG_BYTES } from "../rows/delivery-rows.js";
import { type EventHeader, HEADER_COLUMNS } from "../rows/event-rows.js";
import { indexRows } from "../rows/index-keys.js";
import { deleteRuns, unpackRun } from "../rows/runs.js";
import type { JobStep } from "./job-step.js";

const deleteEventRows = bulkDelete("events", ["org_id", "created_at"]);
export const deleteKeptRows = bulkDelete("kept_events", ["org_id", "created_at"]);
const deleteIndexRows = bulkDelete("event_index", ["index_key", "org_id", "created_at"]);
const recheckKept = bulkUpdate("kept_events", ["org_id", "created_at"], ["kept_from"]);

/** A run holds up to about a hundred deliveries. */
const RUNS_PER_STEP = 20;

export const deleteEvents = (events: EventHeader[]) => [deleteEventRows(events), deleteIndexRows(indexRows(events))];

/** Deletes a step's worth of a table's rows that meet a condition, and says how many. */
export async function deleteSome(
  tx: Transaction,
  table: keyof Tables,
  keys: string[],
  condition: ReturnType<typeof sql<SqlBool>>,
): Promise<number> {
  const [name, columns] = [sql.table(table), sql.join(keys.map((key) => sql.ref(key)))];
  const { numAffectedRows } = await sql`
    delete from ${name} where (${columns}) in (select ${columns} from ${name} where ${condition} limit ${ROWS_PER_STEP})`.execute(
    tx.db,
  );
  return Number(numAffectedRows);
}

export const deleteWebhooksStep: JobStep<{ webhookIds: number[] }> = async (tx, org, { webhookIds }) => {
  const [webhookId] = webhookIds;
  if (webhookId === undefined) return { processed: 0, done: true };
  const found = await tx.db
    .selectFrom("deliveries")
    .select(["webhook_id", "id", "event_at", LOG_BYTES])
    .where("webhook_id", "=", webhookId)
    .orderBy("id")
    .limit(ROWS_PER_STEP)
    .execute();
  const rows = takeFitting(found, BYTES_PER_STEP, (row) => row.log_bytes);
  const runs = await tx.db
    .selectFrom("delivery_runs")
    .selectAll()
    .where("webhook_id", "=", webhookId)
    .orderBy("last_id")
    .limit(RUNS_PER_STEP)
    .execute();
  const deliveries = [...rows, ...runs.flatMap(unpackRun)];
  // An event that was kept only for one of these can go at the next sweep.
  const kept = deliveries
    .filter((delivery) => delivery.event_at <= org.expired_through)
    .map((delivery) => ({ org_id: org.id, created_at: delivery.event_at, kept_from: 0 }));
  await tx.write([deleteDeliveries(rows), deleteRuns(runs), recheckKept(kept)]);
  if (rows.length === found.length && found.length < ROWS_PER_STEP && runs.length < RUNS_PER_STEP) {
    await deleteWebhookStats(tx, webhookId);
    webhookIds.shift();
  }
  return { processed: deliveries.length, done: webhookIds.length === 0 };
};

export const deleteOrgStep: JobStep<{ webhookIds: number[]; subtracted?: boolean }> = async (tx, org, state) => {
  // First, since the totals are all that can still be seen of the org.
  state.subtracted ||= await subtractOrgStats(tx, org.id);
  if (!state.subtracted) return { processed: 0, done: false };
  if (state.webhookIds.length > 0) return { ...(await deleteWebhooksStep(tx, org, state)), done: false };
  const found = await tx.db
    .selectFrom("events")
    .select(HEADER_COLUMNS)
    .where("org_id", "=", org.id)
    .orderBy("created_at")
    .limit(ROWS_PER_STEP)
    .execute();
  const events = takeFitting(found, BYTES_PER_STEP, (event) => event.size + event.webhook_ids.length);
  await tx.write([...deleteEvents(events), deleteKeptRows(events)]);
  if (events.length < found.length || found.length === ROWS_PER_STEP) return { processed: 0, done: false };
  const ofOrg = sql<SqlBool>`org_id = ${org.id}`;
  const rest = [
    await deleteSome(tx, "org_types", ["org_id", "name"], ofOrg),
    await deleteSome(tx, "outbox", ["id"], ofOrg),
    await deleteSome(tx, "usage", ["day", "org_id"], ofOrg),
  ];
  // No index leads from an org to its stored answers. Nearly all are those of publishes, and these ranges skip them.
  const [below, above] = PUBLISH_SCOPES;
  for (const scopes of [sql`scope = ${publishScopeOf(org.id)}`, sql`scope < ${below}`, sql`scope > ${above}`]) {
    rest.push(await deleteSome(tx, "idempotency", ["scope", "key"], sql`${scopes} and ${ofOrg}`));
  }
  return { processed: 0, done: rest.every((count) => count < ROWS_PER_STEP) };
};

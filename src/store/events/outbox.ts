import { setTimeout as sleep } from "node:timers/promises";
import { normalizeTraceparent } from "../../protocol/traceparent.js";
import type { EventDraft } from "../../rules/event-identity.js";
import { bulkDelete, bulkUpdate } from "../core/bulk.js";
import { BYTES_PER_STEP, ROWS_PER_STEP } from "../core/operation.js";
import type { LockedOrg } from "../core/org-lock.js";
import { takeFitting } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { addWeight, type Transaction } from "../core/transaction.js";
import { Admission, insertPublishKeys } from "./admission.js";
import { keepFollowersAfter, readFitting } from "./rejected-events.js";
import { readSchema } from "./schema-checks.js";
import { checkDrafts, type StoredSchema } from "./schema-threads.js";
import { storeEvents } from "./store-events.js";

const deleteRows = bulkDelete("outbox", ["id"]);
const rejectRows = bulkUpdate("outbox", ["id"], ["rejection", "rejected_at", "rejected_after"]);

function toDraft(tx: Transaction, row: Row<"outbox">): EventDraft {
  return {
    orgId: row.org_id,
    id: row.event_id ?? undefined,
    type: row.type,
    apiVersion: row.api_version ?? undefined,
    objectType: row.object_type,
    objectId: row.object_id,
    data: row.data,
    idempotencyKey: row.idempotency_key ?? undefined,
    traceparent: normalizeTraceparent(row.traceparent),
    checked: tx.catalog.outboxChecks.get(row.org_id)?.get(row.id),
  };
}

/** Whether an org has more to do. A promise says so once a thread has checked the next rows against their schema. */
export type HasMore = boolean | Promise<boolean>;

/** Has a thread check an org's next rows, for a schema that takes too long to check within a step. */
async function checkOnThread(tx: Transaction, schema: StoredSchema | undefined, rows: Row<"outbox">[]): Promise<true> {
  const drafts = rows.map((row) => toDraft(tx, row));
  // If the thread fails, the next step asks again.
  if (schema) await checkDrafts(drafts, schema).catch(() => sleep(1000));
  tx.catalog.outboxChecks.set(drafts[0]?.orgId ?? 0, new Map(rows.map((row, at) => [row.id, drafts[at]?.checked])));
  return true;
}

/** Each org's oldest rows, within its part of a step, and the orgs that have more. */
async function readOldest(tx: Transaction, orgIds: number[]) {
  const limit = Math.ceil(ROWS_PER_STEP / orgIds.length);
  const waiting = tx.db
    .selectFrom("outbox")
    .select(["id", "size"])
    .where("rejection", "is", null)
    .orderBy("id")
    .limit(limit + 1);
  const hasMore = new Map<number, HasMore>();
  const sized = await Promise.all(
    orgIds.map(async (orgId) => {
      const found = await waiting.where("org_id", "=", orgId).execute();
      const taken = takeFitting(found.slice(0, limit), BYTES_PER_STEP / orgIds.length, (row) => row.size);
      if (taken.length < found.length) hasMore.set(orgId, true);
      return taken.map((row) => ({ ...row, orgId }));
    }),
  );
  const rows = await readFitting(tx, sized.flat());
  for (const { orgId } of sized.flat().slice(rows.length)) hasMore.set(orgId, true);
  return { rows, hasMore };
}

/** Moves the oldest committed SQL publishes of these orgs into their order. */
export async function drainOutboxes(tx: Transaction, orgs: Map<number, LockedOrg>): Promise<Map<number, HasMore>> {
  const { rows, hasMore } = await readOldest(tx, [...orgs.keys()]);
  const drafts = rows.map((row) => toDraft(tx, row));
  const admission = await Admission.prepare(tx, orgs, [{ events: drafts }]);
  const judged: Pick<Row<"outbox">, "id" | "rejection" | "rejected_at" | "rejected_after">[] = [];
  for (const [at, row] of rows.entries()) {
    const { id, org_id, event_id, type, rejected_after } = row;
    if (hasMore.get(org_id) instanceof Promise) continue;
    addWeight(tx, org_id, 4 + row.size / 1024);
    const org = orgs.get(org_id) as LockedOrg;
    const clockBefore = org.clock;
    const verdict = admission.judge({ events: drafts.slice(at, at + 1) });
    if ("unchecked" in verdict) {
      const left = rows.slice(at).filter((later) => later.org_id === org_id);
      hasMore.set(org_id, checkOnThread(tx, await readSchema(tx, verdict.unchecked), left));
      continue;
    }
    const problem = "problem" in verdict ? verdict.problem : undefined;
    if (problem) tx.changes.rejected.push({ rejected_event: id, org: org.uid, event_id, type, code: problem.code });
    else if (rejected_after !== null && org.clock > clockBefore) await keepFollowersAfter(tx, row, org.clock);
    judged.push({
      id,
      rejection: problem?.detail ?? null,
      rejected_at: tx.now,
      rejected_after: rejected_after ?? clockBefore,
    });
  }

  tx.changes.handedOff = await storeEvents(tx, orgs, admission.events, [
    insertPublishKeys(admission.newKeys),
    deleteRows(judged.filter((row) => row.rejection === null)),
    rejectRows(judged.filter((row) => row.rejection !== null)),
  ]);
  tx.changes.drained = admission.events;
  tx.changes.published += admission.events.length;
  return hasMore;
}

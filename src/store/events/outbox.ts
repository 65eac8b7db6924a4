import { setTimeout as sleep } from "node:timers/promises";
import type { EventDraft } from "../../rules/event-identity.js";
import { bulkDelete, bulkUpdate } from "../core/bulk.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import type { CountersByWebhook } from "../rows/queue-counters.js";
import { Admission, insertPublishKeys } from "./admission.js";
import { fanOut } from "./fan-out.js";
import { keepFollowersAfter, readFitting } from "./rejected-events.js";
import { readSchema } from "./schema-checks.js";
import { checkDrafts } from "./schema-threads.js";

const ROWS_PER_STEP = 1000;

const deleteRows = bulkDelete("outbox", ["id"]);
const rejectRows = bulkUpdate("outbox", ["id"], ["rejection", "rejected_at", "rejected_after"]);

function toDraft(row: Row<"outbox">): EventDraft {
  return {
    orgId: row.org_id,
    id: row.event_id ?? undefined,
    type: row.type,
    apiVersion: row.api_version ?? undefined,
    objectType: row.object_type,
    objectId: row.object_id,
    data: row.data,
    idempotencyKey: row.idempotency_key ?? undefined,
  };
}

/** Judges rows in order. At one whose schema takes too long it stops, and starts a thread for the next step. */
async function judgeRows(tx: Transaction, orgs: Map<number, LockedOrg>, orgId: number, rows: Row<"outbox">[]) {
  const checks = tx.catalog.outboxChecks.get(orgId);
  const drafts = rows.map((row): EventDraft => ({ ...toDraft(row), checked: checks?.get(row.id) }));
  const admission = await Admission.prepare(tx, orgs, [{ events: drafts }]);
  const judged: Pick<Row<"outbox">, "id" | "rejection" | "rejected_at" | "rejected_after">[] = [];
  const org = orgs.get(orgId) as LockedOrg;
  for (const [at, row] of rows.entries()) {
    const clockBefore = org.clock;
    const verdict = admission.judge({ events: drafts.slice(at, at + 1) });
    if ("unchecked" in verdict) {
      const schema = await readSchema(tx, verdict.unchecked);
      const remember = () =>
        void tx.catalog.outboxChecks.set(orgId, new Map(rows.map((row, index) => [row.id, drafts[index]?.checked])));
      // If the thread fails, the next step asks again.
      if (schema) tx.changes.schemaCheck = checkDrafts(drafts.slice(at), schema).then(remember, () => sleep(1000));
      break;
    }
    const { id, event_id, type, rejected_after } = row;
    const problem = "problem" in verdict ? verdict.problem : undefined;
    if (problem) tx.changes.rejected.push({ rejected_event: id, org_id: orgId, event_id, type, code: problem.code });
    else if (rejected_after !== null && org.clock > clockBefore) await keepFollowersAfter(tx, row, org.clock);
    judged.push({
      id,
      rejection: problem?.detail ?? null,
      rejected_at: tx.now,
      rejected_after: rejected_after ?? clockBefore,
    });
  }
  return { admission, judged };
}

/** Moves committed SQL publishes into their orgs' order. False if more are left. */
export async function drainLockedOutbox(
  tx: Transaction,
  orgs: Map<number, LockedOrg>,
  counters?: CountersByWebhook,
): Promise<boolean> {
  for (const org of orgs.values()) {
    if (!org.has_outbox) continue;
    const waiting = tx.db
      .selectFrom("outbox")
      .select(["id", "size"])
      .where("org_id", "=", org.id)
      .where("rejection", "is", null);
    const sized = await waiting
      .orderBy("id")
      .limit(ROWS_PER_STEP + 1)
      .execute();
    const rows = await readFitting(tx, sized.slice(0, ROWS_PER_STEP));
    const { admission, judged } = await judgeRows(tx, orgs, org.id, rows);
    const webhookIds = await fanOut(
      tx,
      orgs,
      admission.events,
      [
        insertPublishKeys(admission.newKeys),
        deleteRows(judged.filter((row) => row.rejection === null)),
        rejectRows(judged.filter((row) => row.rejection !== null)),
      ],
      counters,
    );
    tx.changes.handedOff = tx.changes.handedOff.concat(webhookIds);
    tx.changes.drained = tx.changes.drained.concat(admission.events);
    tx.changes.published += admission.events.length;
    if (judged.length < sized.length) return false;
  }
  return true;
}

/** One step of draining an org's outbox, for when no other publish does it. */
export async function drainOutbox(tx: Transaction, orgId: number): Promise<boolean> {
  return drainLockedOutbox(tx, await lockOrgs(tx, [orgId]));
}

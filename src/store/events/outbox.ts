import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../protocol/limits.js";
import { notFound } from "../../protocol/problem.js";
import { stringifyWithData } from "../../protocol/raw-json.js";
import { formatMillis } from "../../protocol/time.js";
import type { EventDraft } from "../../rules/event-identity.js";
import { bulkDelete, bulkUpdate } from "../core/bulk.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import { type PageQuery, pageById, takeFitting } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import type { CountersByWebhook } from "../rows/queue-counters.js";
import { Admission, insertPublishKeys } from "./admission.js";
import { fanOut } from "./fan-out.js";
import { readSchema } from "./schema-checks.js";
import { checkDrafts } from "./schema-threads.js";

const ROWS_PER_STEP = 1000;

const deleteRows = bulkDelete("outbox", ["id"]);
const rejectRows = bulkUpdate("outbox", ["id"], ["rejection", "rejected_at"]);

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

/** Reads the leading rows that fit in a page, having first looked at their sizes alone. */
async function readFitting(tx: Transaction, sized: { id: number; size: number }[]): Promise<Row<"outbox">[]> {
  const ids = takeFitting(sized, LIMITS.pageBytes, (row) => row.size).map((row) => row.id);
  return tx.db
    .selectFrom("outbox")
    .selectAll()
    .where(isIn(tx, "id", ids))
    .orderBy("id")
    .execute();
}

/** Judges rows in order. At one whose schema takes too long it stops, and starts a thread for the next step. */
async function judgeRows(tx: Transaction, orgs: Map<number, LockedOrg>, orgId: number, rows: Row<"outbox">[]) {
  const checks = tx.catalog.outboxChecks.get(orgId);
  const drafts = rows.map((row): EventDraft => ({ ...toDraft(row), checked: checks?.get(row.id) }));
  const admission = await Admission.prepare(tx, orgs, [{ events: drafts }]);
  const judged: Pick<Row<"outbox">, "id" | "rejection" | "rejected_at">[] = [];
  for (const [at, { id }] of rows.entries()) {
    const verdict = admission.judge({ events: drafts.slice(at, at + 1) });
    if ("unchecked" in verdict) {
      const schema = await readSchema(tx, verdict.unchecked);
      const remember = () =>
        void tx.catalog.outboxChecks.set(orgId, new Map(rows.map((row, index) => [row.id, drafts[index]?.checked])));
      // If the thread fails, the next step asks again.
      if (schema) tx.changes.schemaCheck = checkDrafts(drafts.slice(at), schema).then(remember, () => sleep(1000));
      break;
    }
    judged.push({ id, rejection: "problem" in verdict ? verdict.problem.detail : null, rejected_at: tx.now });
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
    const woken = await fanOut(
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
    tx.changes.woken = tx.changes.woken.concat(woken);
    tx.changes.published += admission.events.length;
    if (judged.length < sized.length) return false;
  }
  return true;
}

/** One step of draining an org's outbox, for when no other publish does it. */
export async function drainOutbox(tx: Transaction, orgId: number): Promise<boolean> {
  return drainLockedOutbox(tx, await lockOrgs(tx, [orgId]));
}

/** Gives a page whose items are JSON texts. */
export async function listRejectedEvents(tx: Transaction, query: PageQuery) {
  const page = pageById("rejected", query);
  const sized = await tx.db
    .selectFrom("outbox")
    .innerJoin("orgs", "orgs.id", "outbox.org_id")
    .select(["outbox.id", "size", "uid"])
    .where("rejection", "is not", null)
    .where("outbox.id", ">", page.after)
    .orderBy("outbox.id")
    .limit(page.fetch)
    .execute();
  const rows = new Map((await readFitting(tx, sized)).map((row) => [row.id, row]));
  const show = ({ id, uid }: (typeof sized)[number]) => {
    const row = rows.get(id) as Row<"outbox">;
    const object = row.object_type === null ? null : { type: row.object_type, id: row.object_id };
    const { type, idempotency_key, rejection: reason } = row;
    return stringifyWithData(
      { id, org: uid ?? "", type, object, idempotency_key, reason, rejected_at: formatMillis(row.rejected_at ?? 0) },
      row.data,
    );
  };
  return page.of(sized, show, rows.size);
}

export async function settleRejectedEvent(
  tx: Transaction,
  { id, retry }: { id: number; retry: boolean },
): Promise<void> {
  const found = retry
    ? tx.db
        .updateTable("outbox")
        .set({ rejection: null, rejected_at: null })
        .where("id", "=", id)
        .where("rejection", "is not", null)
        .returning("id")
    : tx.db.deleteFrom("outbox").where("id", "=", id).where("rejection", "is not", null).returning("id");
  if (!(await found.executeTakeFirst())) throw notFound("rejected event");
}

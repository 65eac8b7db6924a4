// SQL publishes that were refused after their commit. They stay in the outbox until an operator retries or discards them.

import { LIMITS } from "../../protocol/limits.js";
import { notFound, Problem } from "../../protocol/problem.js";
import { stringifyWithData } from "../../protocol/raw-json.js";
import { formatMillis } from "../../protocol/time.js";
import { lockOrg } from "../core/org-lock.js";
import { type PageQuery, pageById, takeFitting } from "../core/paging.js";
import type { Row } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { objectIdKey } from "../rows/index-keys.js";

type OutboxKey = Pick<Row<"outbox">, "id" | "org_id" | "object_type" | "object_id">;

/** Reads the leading rows that fit in a page, having first looked at their sizes alone. */
export async function readFitting(tx: Transaction, sized: { id: number; size: number }[]): Promise<Row<"outbox">[]> {
  const ids = takeFitting(sized, LIMITS.pageBytes, (row) => row.size).map((row) => row.id);
  return tx.db
    .selectFrom("outbox")
    .selectAll()
    .where(isIn(tx, "id", ids))
    .orderBy("id")
    .execute();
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
    const { event_id, type, idempotency_key, rejection: reason } = row;
    const rejected_at = formatMillis(row.rejected_at ?? 0);
    return stringifyWithData(
      { id, org: uid ?? "", event_id, type, object, idempotency_key, reason, rejected_at },
      row.data,
    );
  };
  return page.of(sized, show, rows.size);
}

/** The time of the latest stored event about the row's object, or 0. */
async function latestOfObject(tx: Transaction, { org_id, object_type, object_id }: OutboxKey): Promise<number> {
  const latest = await tx.db
    .selectFrom("event_index as listed")
    .select("listed.created_at")
    .where("index_key", "=", objectIdKey(object_id ?? ""))
    .where("listed.org_id", "=", org_id)
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom("events")
          .select("id")
          .where("events.org_id", "=", org_id)
          .whereRef("events.created_at", "=", "listed.created_at")
          .where("object_type", "=", object_type)
          .where("object_id", "=", object_id),
      ),
    )
    .orderBy("listed.created_at", "desc")
    .limit(1)
    .executeTakeFirst();
  return latest?.created_at ?? 0;
}

/**
 * A retried row has just been given `createdAt`, and is not stored yet. It was published before the object's other
 * rejected rows, so it must not count as a later event when those are retried in their turn.
 */
export async function keepFollowersAfter(tx: Transaction, row: OutboxKey, createdAt: number): Promise<void> {
  if (row.object_id === null) return;
  await tx.db
    .updateTable("outbox")
    .set({ rejected_after: createdAt })
    .where("rejection", "is not", null)
    .where("id", ">", row.id)
    .where("org_id", "=", row.org_id)
    .where("object_type", "=", row.object_type)
    .where("object_id", "=", row.object_id)
    .where("rejected_after", ">=", await latestOfObject(tx, row))
    .execute();
}

const rejectedRow = (tx: Transaction, id: number) =>
  tx.db
    .selectFrom("outbox")
    .select(["id", "org_id", "object_type", "object_id", "rejected_after"])
    .where("id", "=", id)
    .where("rejection", "is not", null)
    .executeTakeFirstOrThrow(() => notFound("rejected event"));

/** The event goes to the end of its org's order, where receivers will take it for its object's newest state. */
export async function retryRejectedEvent(tx: Transaction, { id, force }: { id: number; force?: boolean | undefined }) {
  const org = await lockOrg(tx, (await rejectedRow(tx, id)).org_id);
  // Its place may have moved before the lock was held.
  const row = await rejectedRow(tx, id);
  if (!force && row.object_id !== null) {
    const place = row.rejected_after ?? 0;
    const isOvertaken = (await latestOfObject(tx, row)) > place;
    if (isOvertaken || org.expired_through > place) {
      const cause = isOvertaken
        ? "This event's object has a later event"
        : "This event is older than the retention time, so its object may have had a later event";
      throw new Problem(
        "conflict",
        `${cause}, and receivers would take this one for the newest. Discard it, or retry with \`force: true\`.`,
        "force",
      );
    }
  }
  await tx.db.updateTable("outbox").set({ rejection: null, rejected_at: null }).where("id", "=", id).execute();
}

export async function discardRejectedEvent(tx: Transaction, id: number): Promise<void> {
  const discarded = tx.db.deleteFrom("outbox").where("id", "=", id).where("rejection", "is not", null).returning("id");
  await discarded.executeTakeFirstOrThrow(() => notFound("rejected event"));
}

import type { NoticeData, NoticeType } from "../../protocol/notices.js";
import { ROWS_PER_STEP } from "../core/operation.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { stamp } from "./admission.js";
import { storeEvents } from "./store-events.js";

// Copies wait in a table, since publishing one at once would make every org's recording wait for the same org's lock.

/** Queues a notice for the org that gets every org's, if there is one and it is another. */
export async function queueCopy(tx: Transaction, type: NoticeType, data: NoticeData): Promise<void> {
  const { noticeOrg } = tx.config;
  if (noticeOrg === undefined || noticeOrg === data.org) return;
  const org = await tx.db.selectFrom("orgs").select("id").where("uid", "=", noticeOrg).executeTakeFirst();
  if (!org) return;
  const copy = { org_id: org.id, type, webhook_id: data.webhook.id, data: JSON.stringify(data) };
  await tx.db.insertInto("notice_copies").values(copy).execute();
  tx.changes.hasTasks = true;
}

export async function copyNotices(tx: Transaction, { orgId }: { orgId: number }): Promise<boolean> {
  const orgs = await lockOrgs(tx, [orgId]);
  const org = orgs.get(orgId) as LockedOrg;
  const waiting = tx.db.selectFrom("notice_copies").selectAll().where("org_id", "=", orgId);
  const copies = await waiting.orderBy("id").limit(ROWS_PER_STEP).execute();
  const ids = copies.map(({ id }) => id);
  await tx.db
    .deleteFrom("notice_copies")
    .where(isIn(tx, "id", ids))
    .execute();
  if (org.uid !== null && copies.length > 0) {
    const unset = { id: undefined, apiVersion: undefined, idempotencyKey: undefined };
    const events = copies.map(({ type, webhook_id, data }) =>
      stamp(tx, org, { orgId, type, objectType: "webhook", objectId: webhook_id, data, ...unset }),
    );
    tx.changes.woken.push(...(await storeEvents(tx, orgs, events)));
  }
  return copies.length === ROWS_PER_STEP;
}

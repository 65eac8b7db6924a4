import type { NoticeData, NoticeType } from "../../protocol/notices.js";
import type { LockedOrg } from "../core/org-lock.js";
import type { Transaction } from "../core/transaction.js";
import { type AdmittedEvent, stamp } from "./admission.js";
import { queueMail } from "./mail.js";
import { storeEvents } from "./store-events.js";

export interface Notice {
  orgId: number;
  webhookId: number;
  type: NoticeType;
  data: NoticeData;
}

/** Publishes notices, and queues their mail, in the transaction of the change that they tell of. */
export async function publishNotices(tx: Transaction, orgs: Map<number, LockedOrg>, notices: Notice[]): Promise<void> {
  if (notices.length === 0) return;
  const events: AdmittedEvent[] = [];
  for (const notice of notices) {
    const { orgId, type, data } = notice;
    const org = orgs.get(orgId) as LockedOrg;
    const about = { objectType: "webhook", objectId: data.webhook.id, data: JSON.stringify(data) };
    events.push(
      stamp(tx, org, { orgId, type, ...about, id: undefined, apiVersion: undefined, idempotencyKey: undefined }),
    );
    tx.changes.notices.push({ orgId, type, data });
    if (tx.config.mailEnabled && org.admin_emails !== "[]") await queueMail(tx, notice);
  }
  tx.changes.woken.push(...(await storeEvents(tx, orgs, events)));
}

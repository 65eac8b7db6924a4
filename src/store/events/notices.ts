import type { NoticeType } from "../../protocol/notices.js";
import { type LockedOrg, lockOrgs } from "../core/org-lock.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { describeForNotice, readWebhooks } from "../rows/webhook-rows.js";
import { type AdmittedEvent, stamp } from "./admission.js";
import { queueMail } from "./mail.js";
import { queueCopy } from "./notice-copies.js";
import { limitNotices, type Notice } from "./notice-limits.js";
import { storeEvents } from "./store-events.js";

const HELD_PER_STEP = 100;

/** Publishes notices, and queues their mail, in the transaction of the change that they tell of. */
export async function publishNotices(tx: Transaction, orgs: Map<number, LockedOrg>, notices: Notice[]): Promise<void> {
  if (notices.length === 0) return;
  const events: AdmittedEvent[] = [];
  for (const notice of await limitNotices(tx, orgs, notices)) {
    const { orgId, type } = notice;
    const org = orgs.get(orgId) as LockedOrg;
    const data = { org: org.uid ?? "", ...notice.data };
    const about = { objectType: "webhook", objectId: data.webhook.id, data: JSON.stringify(data) };
    events.push(
      stamp(tx, org, { orgId, type, ...about, id: undefined, apiVersion: undefined, idempotencyKey: undefined }),
    );
    tx.changes.notices.push({ orgId, type, data });
    await queueCopy(tx, type, data);
    if (tx.config.mailEnabled && org.admin_emails !== "[]") await queueMail(tx, notice);
  }
  tx.changes.woken.push(...(await storeEvents(tx, orgs, events)));
}

/** Publishes an org's held notices whose time has come. They tell of their webhooks as those are now. */
export async function releaseNotices(tx: Transaction, { orgId }: { orgId: number }): Promise<boolean> {
  const orgs = await lockOrgs(tx, [orgId]);
  const due = await tx.db
    .selectFrom("notice_limits")
    .select(["subject", "type", "held"])
    .where("org_id", "=", orgId)
    .where("held", "is not", null)
    .where("due_at", "<=", tx.now)
    .limit(HELD_PER_STEP)
    .execute();
  const webhookIds = due.map((row) => row.subject);
  const webhooks = await readWebhooks(tx, webhookIds);
  const deleted = webhookIds.filter((id) => !webhooks.has(id));
  await tx.db
    .deleteFrom("notice_limits")
    .where(isIn(tx, "subject", deleted))
    .execute();
  const notices = due.flatMap(({ subject: webhookId, type, held }): Notice[] => {
    const webhook = webhooks.get(webhookId);
    if (!webhook) return [];
    const data = { ...JSON.parse(held ?? "{}"), webhook: describeForNotice(webhook, webhook.queue) };
    return [{ orgId, webhookId, type: type as NoticeType, data, wasHeld: true }];
  });
  await publishNotices(tx, orgs, notices);
  return due.length === HELD_PER_STEP;
}

import type { NoticeData, NoticeType } from "../../protocol/notices.js";
import type { Transaction } from "../core/transaction.js";
import type { Notice } from "./notice-limits.js";

const QUIET_MS = 3_600_000;
/** A mail whose sender died is due again after this. A sender renews its claim during a slow send. */
export const CLAIM_MS = 60_000;

export interface Mail {
  webhookId: number;
  type: NoticeType;
  data: NoticeData;
  queuedAt: number;
  org: { uid: string; name: string };
  /** The admins who are still to get it. */
  to: string[];
  /** Those who got it on an earlier try, or were refused for good. */
  settled: string[];
}

/** One row for each webhook and kind of notice, which is also what keeps that kind to one mail an hour. */
export async function queueMail(tx: Transaction, { orgId, webhookId, type, data }: Notice): Promise<void> {
  const mail = { org_id: orgId, notice: JSON.stringify(data), dated: tx.now, due_at: tx.now };
  await tx.db
    .insertInto("mail")
    .values({ webhook_id: webhookId, type, ...mail })
    .onConflict((conflict) =>
      conflict
        .columns(["webhook_id", "type"])
        .doUpdateSet(mail)
        .where("mail.dated", "<=", tx.now - QUIET_MS)
        .where("mail.due_at", "is", null),
    )
    .execute();
  tx.changes.hasTasks = true;
}

function theMail(tx: Transaction, webhookId: number, type: NoticeType) {
  return tx.db.updateTable("mail").where("webhook_id", "=", webhookId).where("type", "=", type);
}

/** Takes the mail that is most overdue, so that no other server sends it too. */
export async function claimMail(tx: Transaction): Promise<Mail | undefined> {
  const due = tx.db
    .selectFrom("mail")
    .innerJoin("orgs", "orgs.id", "mail.org_id")
    .selectAll("mail")
    .select(["uid", "name", "admin_emails"]);
  const row = await due.where("due_at", "<=", tx.now).orderBy("due_at").limit(1).executeTakeFirst();
  if (!row) return undefined;
  const { webhook_id: webhookId, type } = row;
  const claim = theMail(tx, webhookId, type)
    .set({ due_at: tx.now + CLAIM_MS })
    .where("due_at", "=", row.due_at);
  if (!(await claim.returning("type").executeTakeFirst())) return undefined;
  const settled: string[] = JSON.parse(row.settled);
  return {
    webhookId,
    type,
    data: JSON.parse(row.notice),
    queuedAt: row.dated,
    org: { uid: row.uid ?? "", name: row.name },
    to: JSON.parse(row.admin_emails).filter((address: string) => !settled.includes(address)),
    settled,
  };
}

/** Without `retryAt` the mail is done with. */
export async function settleMail(
  tx: Transaction,
  { webhookId, type, retryAt, settled }: Pick<Mail, "webhookId" | "type" | "settled"> & { retryAt: number | undefined },
): Promise<void> {
  await theMail(tx, webhookId, type)
    .set({ settled: JSON.stringify(settled) })
    .set(retryAt === undefined ? { due_at: null, dated: tx.now } : { due_at: retryAt })
    .execute();
}

import { type SqlBool, sql } from "kysely";
import type { Page } from "../../protocol/api/common.js";
import type { Webhook, WebhookStatus } from "../../protocol/api/webhooks.js";
import { LIMITS } from "../../protocol/limits.js";
import { originOf } from "../../rules/redaction.js";
import { countFitting, type PageQuery, pageById } from "../core/paging.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { attentionAt } from "../rows/attention.js";
import {
  type DestinationConfig,
  foldForSearch,
  requireWebhook,
  selectShownWebhooks,
  selectWebhooks,
  showWebhook,
  showWebhookById,
  toDestination,
  type WebhookRef,
} from "../rows/webhook-rows.js";

export interface WebhookQuery extends PageQuery {
  orgId: number | undefined;
  status?: WebhookStatus | undefined;
  failing?: boolean | undefined;
  attention?: boolean | undefined;
  uid?: string | undefined;
  search?: string | undefined;
}

/** Of a pasted URL only the origin is looked for, since the rest is stored encrypted. */
function mentions(search: string) {
  const text = foldForSearch(URL.parse(search)?.host ? originOf(search) : search.trim());
  return sql<SqlBool>`search_text like ${`%${text.replace(/[!%_]/g, "!$&")}%`} escape '!'`;
}

export async function listWebhooks(tx: Transaction, query: WebhookQuery): Promise<Page<Webhook>> {
  const page = pageById("webhooks", query);
  // Across orgs, walking the narrow table finds rare states many times faster.
  const id =
    query.orgId === undefined && query.uid === undefined && query.search === undefined
      ? "queues.webhook_id"
      : "webhooks.id";
  // Uncast, PostgreSQL would take the cursor for the column's type, and fail on one that is too large for it.
  let found = selectWebhooks(tx)
    .clearSelect()
    .select(["webhooks.id", sql<number>`octet_length(settings)`.as("size")])
    .where(id, ">", sql<number>`cast(${page.after} as bigint)`)
    .orderBy(id)
    .limit(page.fetch);
  if (query.orgId !== undefined) found = found.where("webhooks.org_id", "=", query.orgId);
  if (query.status !== undefined) found = found.where("status", "=", query.status);
  const isOrIsNot = (wanted: boolean, condition: unknown) =>
    sql<SqlBool>`${sql.raw(wanted ? "" : "not")} (${condition})`;
  if (query.failing !== undefined)
    found = found.where(isOrIsNot(query.failing, sql`failures > 0 or coalesce(status_reason, '') = 'gone'`));
  if (query.attention !== undefined)
    found = found.where(isOrIsNot(query.attention, sql`${attentionAt(tx.now)} is not null`));
  if (query.search !== undefined) found = found.where(mentions(query.search));
  if (query.uid !== undefined) found = found.where("webhooks.uid", "=", query.uid);
  const sizes = await found.execute();
  const fitting = countFitting(sizes, LIMITS.pageBytes, (row) => row.size);
  const { data: ids, ...place } = page.of(sizes, (row) => row.id, fitting);
  const rows = await selectShownWebhooks(tx)
    .where(isIn(tx, "webhooks.id", ids))
    .orderBy("webhooks.id")
    .execute();
  return { data: rows.map((row) => showWebhook(tx, row)), ...place };
}

export async function getWebhook(tx: Transaction, ref: WebhookRef): Promise<Webhook> {
  return showWebhookById(tx, (await requireWebhook(tx, ref)).row.id);
}

export async function readDestination(tx: Transaction, ref: WebhookRef): Promise<DestinationConfig> {
  return toDestination(tx, await requireWebhook(tx, ref));
}

/** A deleted webhook has no org. */
export async function findOrgsOfWebhooks(tx: Transaction, ids: number[]): Promise<(number | undefined)[]> {
  const webhooks = tx.db.selectFrom("webhooks").select(["id", "org_id"]);
  const orgOf = new Map((await webhooks.where(isIn(tx, "id", ids)).execute()).map((row) => [row.id, row.org_id]));
  return ids.map((id) => orgOf.get(id));
}

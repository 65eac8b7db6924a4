// A step of format 2. Format 1 kept whole URLs in clear: in settings, in notices and their mail, and in echoed answers.

import { type RawBuilder, sql } from "kysely";
import { createRedactor, originOf, type Redact } from "../../rules/redaction.js";
import type { Format, Upgrade } from "./format.js";

const PAGE_ROWS = 100;

interface Notice {
  webhook: { id: string; url: string };
  last_answer: { error: string | null } | null;
}

interface Secrets {
  target: { url: string; authorization?: string };
  headers: Record<string, string>;
}

/** Reads a query a page at a time. `after` gives it for the rows that follow the last one read. */
export async function* eachRow<Row>({ db }: Upgrade, after: (last: Row | undefined) => RawBuilder<unknown>) {
  let rows: Row[] = [];
  do {
    ({ rows } = await sql<Row>`${after(rows.at(-1))} limit ${sql.lit(PAGE_ROWS)}`.execute(db));
    yield* rows;
  } while (rows.length === PAGE_ROWS);
}

function scrubNotice(notice: Notice): string {
  const { webhook, last_answer: answer } = notice;
  return JSON.stringify({
    ...notice,
    webhook: { ...webhook, url: originOf(webhook.url), description: null },
    last_answer: answer && { ...answer, error: answer.error && createRedactor([webhook.url])(answer.error) },
  });
}

/** A log is a list of attempts, each a list whose only texts are the answer's body and the error. */
async function scrubLogs(upgrade: Upgrade, webhookId: number, redact: Redact, only = sql`true`): Promise<void> {
  const logs = eachRow<{ id: number; log: string }>(
    upgrade,
    (last) => sql`
      select id, log from deliveries
      where webhook_id = ${webhookId} and id > ${last?.id ?? 0} and log like '%"%' and ${only} order by id`,
  );
  for await (const { id, log } of logs) {
    const scrubbed = JSON.stringify(JSON.parse(log), (_, value) => (typeof value === "string" ? redact(value) : value));
    if (scrubbed === log) continue;
    await sql`update deliveries set log = ${scrubbed} where webhook_id = ${webhookId} and id = ${id}`.execute(
      upgrade.db,
    );
  }
}

/** Gives the URLs that the notices named, by their webhook's public id. A webhook may have had several. */
async function scrubNotices(upgrade: Upgrade): Promise<Map<string, Set<string>>> {
  const urls = new Map<string, Set<string>>();
  const events = eachRow<{ org_id: number; created_at: number; first: number; webhook_ids: string; data: string }>(
    upgrade,
    (last) => sql`
      select org_id, created_at, first_delivery_id as first, webhook_ids, data from events
      where (org_id, created_at) > (${last?.org_id ?? 0}, ${last?.created_at ?? 0})
        and substr(type, 1, 8) = 'webhook.' and erased = 0
      order by org_id, created_at`,
  );
  for await (const event of events) {
    const notice: Notice = JSON.parse(event.data);
    const { id, url } = notice.webhook;
    urls.set(id, (urls.get(id) ?? new Set<string>()).add(url));
    const data = scrubNotice(notice);
    await sql`
      update events set data = ${data}, size = ${data.length}
      where org_id = ${event.org_id} and created_at = ${event.created_at}`.execute(upgrade.db);
    // Those who were sent the notice may have answered with it.
    for (const [at, webhookId] of (JSON.parse(event.webhook_ids) as number[]).entries())
      await scrubLogs(upgrade, webhookId, createRedactor([url]), sql`id = ${event.first + at}`);
  }
  return urls;
}

async function scrubMail(upgrade: Upgrade): Promise<void> {
  const mails = eachRow<{ webhook_id: number; type: string; notice: string }>(
    upgrade,
    (last) => sql`
      select webhook_id, type, notice from mail
      where (webhook_id, type) > (${last?.webhook_id ?? 0}, ${last?.type ?? ""}) order by webhook_id, type`,
  );
  for await (const { webhook_id, type, notice } of mails) {
    await sql`
      update mail set notice = ${scrubNotice(JSON.parse(notice))}
      where webhook_id = ${webhook_id} and type = ${type}`.execute(upgrade.db);
  }
}

export const hideUrls: Format = async (upgrade) => {
  const { kind, db, cipher, runScript } = upgrade;
  const earlierUrls = await scrubNotices(upgrade);
  await scrubMail(upgrade);
  const webhooks = eachRow<{ id: number; public_id: string; settings: string; secrets: string }>(
    upgrade,
    (last) => sql`select id, public_id, settings, secrets from webhooks where id > ${last?.id ?? 0} order by id`,
  );
  for await (const { id, public_id, settings, secrets } of webhooks) {
    const { target, headers } = cipher.open<Secrets>(secrets, public_id);
    const stored = JSON.stringify({ ...JSON.parse(settings), url: originOf(target.url) });
    await sql`update webhooks set settings = ${stored} where id = ${id}`.execute(db);
    const urls = [target.url, ...(earlierUrls.get(public_id) ?? [])];
    await scrubLogs(upgrade, id, createRedactor(urls, [...Object.values(headers), target.authorization ?? ""]));
  }
  if (kind !== "sqlite") return;
  // Freed pages hold copies too. SQLite cannot rewrite its file in a transaction, so this table asks for that afterwards.
  const { rows: everHadWebhooks } = await sql`select 1 from sqlite_sequence where name = 'webhooks'`.execute(db);
  if (everHadWebhooks.length > 0) await runScript("create table vacuum_pending (unused integer)");
};

// A step of format 2: what it takes to tell a webhook's health, and to find webhooks and deliveries.

import { sql } from "kysely";
import type { Format } from "./format.js";

const TROUBLED = "status = 1 or status = 3 or status = 4";

export const addHealth: Format = async ({ kind, db, runScript }) => {
  await runScript(`
    alter table queues add column exhausted bigint not null default 0;
    alter table queues add column busy_since bigint;
    alter table queues add column busy_ms bigint not null default 0;
    alter table queues add column busy_count bigint not null default 0;
    alter table queues add column first_backfilled_id bigint;
    alter table queues add column last_backfilled_id bigint;
    update queues set exhausted = (
      select count(*) from deliveries where deliveries.webhook_id = queues.webhook_id and status = 3
    );

    alter table deliveries add column org_id integer;
    update deliveries set org_id = (select org_id from queues where queues.webhook_id = deliveries.webhook_id)
    where ${TROUBLED};
    create index deliveries_troubled on deliveries (status, event_at, org_id, id) where ${TROUBLED};
    create index deliveries_troubled_by_org on deliveries (org_id, status, event_at, id) where ${TROUBLED};

    create table slow_attempts (server text primary key, expires_at bigint not null, delivery_ids text not null);

    alter table webhooks add column search_text text not null default '';
    alter table webhooks add column rate_limited smallint not null default 0;
  `);
  if (kind === "sqlite") {
    await runScript(`
      insert into sqlite_stat1 values
        ('deliveries', 'deliveries_troubled', '10000 3000 1 1 1'),
        ('deliveries', 'deliveries_troubled_by_org', '10000 100 30 1 1');
      analyze sqlite_schema;
    `);
  }
  for (let after: number | undefined = 0; after !== undefined; ) {
    const { rows }: { rows: { id: number; settings: string }[] } = await sql<{ id: number; settings: string }>`
      select id, settings from webhooks where id > ${after} order by id limit 100`.execute(db);
    for (const { id, settings } of rows) {
      const { url, description, uid, rate_limit } = JSON.parse(settings);
      const text = [url, description, uid].join("\n").normalize("NFKC").toLowerCase();
      await sql`
        update webhooks set search_text = ${text}, rate_limited = ${rate_limit === null ? 0 : 1}
        where id = ${id}`.execute(db);
    }
    after = rows.at(-1)?.id;
  }
};

// A step of format 2: counts for billing, which start from the events that are still stored.

import { type Format, SCHEMA_WORDS } from "./format.js";

export const addUsage: Format = async ({ kind, runScript }) => {
  const recipients = kind === "sqlite" ? "webhook_ids" : "cast(webhook_ids as json)";
  await runScript(`
    create table usage (
      day integer not null, org_id integer not null, events bigint not null, deliveries bigint not null,
      primary key (day, org_id)
    ) ${SCHEMA_WORDS[kind].clustered};
    create index usage_by_org on usage (org_id, day);
    insert into usage
    select created_at / 86400000000, org_id, count(*), sum(json_array_length(${recipients})) from events
    where substr(type, 1, 8) <> 'webhook.' group by 1, 2;

    alter table orgs add column usage_day integer not null default 0;
    alter table orgs add column day_events bigint not null default 0;
    alter table orgs add column day_deliveries bigint not null default 0;
    update orgs set (usage_day, day_events, day_deliveries) = (
      select day, events, deliveries from usage where org_id = orgs.id order by day desc limit 1
    ) where id in (select org_id from usage);
    delete from usage where (day, org_id) in (select usage_day, id from orgs);
  `);
};

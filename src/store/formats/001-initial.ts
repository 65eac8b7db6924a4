// Format 1, as release 0.1.0 wrote it. This file is frozen.

import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { type Format, SCHEMA_WORDS, type SchemaWords } from "./format.js";

function tables({ serial, key, clustered, hot }: SchemaWords): string {
  return `
    create table meta (
      format integer not null, key_check text not null, generation text not null,
      feed_floor bigint not null, swept_through bigint not null, next_delivery_id bigint not null,
      catalog_version bigint not null, first_key_made smallint not null
    );

    create table orgs (
      id ${serial}, uid ${key} unique, name text not null, admin_emails text not null, allow_private smallint not null,
      created_at bigint not null, clock bigint not null default 0, expired_through bigint not null default 0,
      next_delivery_id bigint not null default 0, delivery_id_limit bigint not null default 0,
      routing_version bigint not null default 0
    ) ${hot};

    create table keys (
      id ${serial}, public_id ${key} not null unique, hash ${key} not null unique, kind text not null, origin ${key},
      name text not null, role text not null, scopes text not null, org_id integer,
      created_at bigint not null, expires_at bigint
    );
    create index keys_by_org on keys (org_id, id);
    create index keys_by_expiry on keys (expires_at) where expires_at is not null;

    create table webhooks (
      id ${serial}, public_id ${key} not null unique, org_id integer not null, uid ${key},
      created_at bigint not null, updated_at bigint not null, settings text not null, secrets text not null
    );
    create index webhooks_by_org on webhooks (org_id, id);
    create unique index webhooks_by_uid on webhooks (uid, org_id) where uid is not null;

    create table queues (
      webhook_id integer primary key, org_id integer not null,
      status text not null, status_reason text, status_since bigint not null,
      failures integer not null, failing_since bigint, probe_at bigint,
      version bigint not null, url_version bigint not null,
      next_sequence bigint not null, tail bigint not null, backlog bigint not null, outage bigint not null,
      last_success_at bigint, highest_success_id bigint not null, last_failed_id bigint, segments text
    ) ${hot};
    create index queues_paused on queues (status_since) where status = 'paused';

    create table events (
      created_at bigint not null, first_delivery_id bigint not null, org_id integer not null, size integer not null,
      own_id smallint not null, erased smallint not null, id ${key} not null, type ${key} not null,
      api_version text not null, object_type ${key}, object_id ${key}, webhook_ids text not null, data text not null,
      primary key (org_id, created_at)
    );
    create index events_by_time on events (created_at, org_id);
    create unique index events_by_own_id on events (org_id, id) where own_id = 1;

    create table event_terms (
      term integer not null, org_id integer not null, created_at bigint not null,
      primary key (term, org_id, created_at)
    ) ${clustered};

    create table kept_events (
      org_id integer not null, created_at bigint not null, kept_from bigint not null,
      primary key (org_id, created_at)
    ) ${clustered};
    create index kept_events_by_time on kept_events (kept_from);

    create table event_types (
      name ${key} primary key, declared smallint not null, description text, schema text, example text
    );
    create table org_types (org_id integer not null, name ${key} not null, primary key (org_id, name)) ${clustered};

    create table deliveries (
      webhook_id integer not null, type_term integer not null, id bigint not null, position bigint not null,
      sequence bigint not null, event_at bigint not null, next_attempt_at bigint, finished_at bigint, outage bigint,
      attempts integer not null default 0, status smallint not null default 0, tries smallint not null default 0,
      queue_key ${key}, log text,
      primary key (webhook_id, id)
    ) ${clustered};
    create index deliveries_waiting on deliveries (webhook_id, position) where status <= 1;
    create index deliveries_by_object on deliveries (webhook_id, queue_key, position) where queue_key is not null;
    create index deliveries_due on deliveries (webhook_id, next_attempt_at, position) where next_attempt_at is not null;
    create index deliveries_by_type on deliveries (type_term, webhook_id, id);
    create index deliveries_unusual on deliveries (webhook_id, status, id)
      where status = 1 or status = 3 or status = 4 or position <> id;

    create table redeliveries (id ${serial}, webhook_id integer not null, delivery_id bigint not null);
    create index redeliveries_by_webhook on redeliveries (webhook_id, id);

    create table idempotency (
      scope ${key} not null, key ${key} not null, org_id integer, fingerprint text not null, answer text,
      expires_at bigint not null, primary key (scope, key)
    );
    create index idempotency_by_expiry on idempotency (expires_at);

    create table jobs (
      id ${serial}, public_id ${key} not null unique, org_id integer not null, kind text not null, state text not null,
      processed bigint not null, progress integer not null,
      created_at bigint not null, stepped_at bigint not null, finished_at bigint
    );
    create index jobs_by_turn on jobs (finished_at, stepped_at);

    create table mail (
      webhook_id integer not null, type text not null, org_id integer not null, notice text not null,
      dated bigint not null, due_at bigint, primary key (webhook_id, type)
    );
    create index mail_due on mail (due_at) where due_at is not null;

    create table stats (
      step integer not null, subject integer not null, at bigint not null,
      succeeded bigint not null, failed bigint not null, total_ms bigint not null, max_ms bigint not null,
      primary key (step, subject, at)
    ) ${clustered};
    create index stats_by_age on stats (step, at);

    create table audit (
      id ${serial}, at bigint not null, org_id integer, org text, actor_key_id text, actor_name text not null,
      action text not null, target ${key} not null, fields text not null
    );
    create index audit_by_org on audit (org_id, id);
    create index audit_by_target on audit (target, id);
    create index audit_by_age on audit (at);

    create table outbox (
      id ${serial}, org_id integer not null, event_id text, type text not null, api_version text,
      object_type text, object_id text, idempotency_key text, rejection text, rejected_at bigint,
      size integer not null, data text not null
    );
    create index outbox_waiting on outbox (org_id, id) where rejection is null;
    create index outbox_rejected on outbox (id) where rejection is not null;
  `;
}

const UNFILED = "create table unfiled (id integer primary key, statement text not null, rows text not null);";

// Without figures the planner takes a webhook to have ten deliveries, and walks them all rather than use an index.
const PLANNER_FIGURES = `
  analyze sqlite_schema;
  insert into sqlite_stat1 values
    ('deliveries', 'deliveries', '10000000 100000 1'),
    ('deliveries', 'deliveries_by_type', '10000000 100000 1000 1'),
    ('deliveries', 'deliveries_waiting', '100000 1000 1'),
    ('deliveries', 'deliveries_due', '10000 100 10 1'),
    ('deliveries', 'deliveries_by_object', '10000 100 2 1'),
    ('deliveries', 'deliveries_unusual', '10000 100 30 1');
  analyze sqlite_schema;
`;

const TUNING = `
  -- Compressing a large event costs more time than writing it.
  alter table events alter column data set storage external;
  alter table outbox alter column data set storage external;
  -- Each delivery leaves a dead row, and a dead entry at the head of its queue's index.
  alter table deliveries set (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 200000);
`;

const COORDINATION = `
  create table servers (id text primary key, expires_at timestamptz not null, leaving boolean not null default false)
    with (fillfactor = 50);
  create table slots (slot integer primary key, owner text references servers on delete set null);
  insert into slots select generate_series(0, 255);

  create table signals (
    xid xid8 not null default pg_current_xact_id(), at timestamptz not null default now(),
    sender text not null, changes text not null
  );
  create index signals_by_xid on signals (xid);
`;

const PUBLISH = String.raw`
  create function publish(
    type text, data anycompatible, org text default null, object_type text default null, object_id text default null,
    idempotency_key text default null, api_version text default null, id text default null
  ) returns void language plpgsql security definer set search_path = inturn, pg_temp as $$
  declare
    body text;
    brackets text;
    its_org bigint;
    fault text;
  begin
    -- Checked before any cast, since the cast of a caller's own type would run with this function's rights.
    if pg_typeof(data) <> all ('{text,varchar,json,jsonb}'::regtype[]) then
      raise exception 'inturn.publish: data must be json, jsonb or JSON text. Wrap it in to_json().'
        using errcode = 'invalid_parameter_value';
    end if;
    body := btrim(data::text, E' \t\r\n');

    if org is not null then
      select orgs.id into its_org from orgs where uid = org;
    elsif not exists (select from orgs where orgs.id > 1 and uid is not null) then
      its_org := 1;
    end if;

    if octet_length(body) - octet_length(translate(body, '[{', '')) > 128 then
      brackets := regexp_replace(regexp_replace(body, '"(?:[^"\\]|\\.)*"', '', 'g'), '[^][{}]+', '', 'g');
    end if;

    fault := case
      when its_org is null and org is null then 'org is required, since there are several orgs'
      when its_org is null then format('org %L does not exist', org)
      when type is null or type !~ '^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$' or length(type) > 255
        then 'type must be dot-separated words of letters, digits, _ and -, of at most 255 characters'
      when type like 'webhook.%' then 'type must not start with webhook., which is kept for notices'
      when body is null then 'data must not be SQL null; for JSON null pass ''null'''
      when octet_length(body) > 1048576 then 'data is larger than the limit of 1 MiB'
      when (object_type is null) <> (object_id is null) then 'object_type and object_id must be given together'
      when id !~ '^[A-Za-z0-9_-]{1,128}$' then 'id must be 1 to 128 letters, digits, _ or -'
      when brackets is not null and exists (
        select from (
          select sum(case when mark in ('[', '{') then 1 else -1 end) over (order by place) as depth
          from unnest(string_to_array(brackets, null)) with ordinality as marks (mark, place)
        ) as depths where depth > 128
      ) then 'data is nested deeper than the limit of 128'
      else (
        select name || ' must be 1 to 255 characters' from (
          values ('object_type', object_type), ('object_id', object_id),
            ('idempotency_key', idempotency_key), ('api_version', api_version)
        ) as given (name, value) where length(value) not between 1 and 255 limit 1
      )
    end;
    if fault is not null then
      raise exception 'inturn.publish: %.', fault using errcode = 'invalid_parameter_value';
    end if;

    perform body::json;
    insert into outbox (org_id, event_id, type, api_version, object_type, object_id, idempotency_key, size, data)
    values (its_org, id, type, api_version, object_type, object_id, idempotency_key, octet_length(body), body);
    perform pg_notify('inturn', '');
  end $$;
  revoke all on function publish from public;
  grant usage on schema inturn to public;
`;

export const initial: Format = async ({ kind, db, runScript, cipher, now }) => {
  await runScript(tables(SCHEMA_WORDS[kind]));
  await runScript(kind === "sqlite" ? UNFILED + PLANNER_FIGURES : TUNING + COORDINATION + PUBLISH);
  const generation = randomBytes(6).toString("base64url");
  await sql`insert into meta values (1, ${cipher.seal(true, "key check")}, ${generation}, 0, 0, 1, 0, 0)`.execute(db);
  await sql`
    insert into orgs (uid, name, admin_emails, allow_private, created_at)
    values ('default', 'Default', '[]', 1, ${now})`.execute(db);
};

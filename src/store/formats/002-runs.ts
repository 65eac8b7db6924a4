// Format 2, of release 0.2.0. `core/tables.ts` says what the columns mean.

import { CompiledQuery, sql } from "kysely";
import { addHealth } from "./002-health.js";
import { eachRow, hideUrls } from "./002-hide-urls.js";
import { addUsage } from "./002-usage.js";
import { type Format, SCHEMA_WORDS } from "./format.js";

/** On SQLite format 1 put off some writes, as statements for its own tables. They must run while those still exist. */
const applyDeferredWrites: Format = async ({ kind, db, runScript }) => {
  if (kind !== "sqlite") return;
  const { rows: entries } = await sql<{ statement: string; rows: string }>`
    select statement, rows from unfiled order by id`.execute(db);
  for (const { statement, rows } of entries) {
    for (const row of JSON.parse(rows)) await db.executeQuery(CompiledQuery.raw(statement, row));
  }
  await runScript("drop table unfiled");
};

const renameColumns: Format = async ({ runScript }) => {
  await runScript(`
    alter table event_terms rename to event_index;
    alter table event_index rename column term to index_key;
    alter table queues rename column outage to success_epoch;
    alter table deliveries rename column outage to success_epoch;
  `);
};

/** Format 1 had room for one previous signing key. */
const listPreviousKeys: Format = async (upgrade) => {
  const { db, cipher } = upgrade;
  const webhooks = eachRow<{ id: number; public_id: string; secrets: string }>(
    upgrade,
    (last) => sql`select id, public_id, secrets from webhooks where id > ${last?.id ?? 0} order by id`,
  );
  for await (const { id, public_id, secrets } of webhooks) {
    const { keys, ...rest } = cipher.open<{ keys: { previous?: object } }>(secrets, public_id);
    if (!keys.previous) continue;
    const sealed = cipher.seal({ ...rest, keys: { ...keys, previous: [keys.previous] } }, public_id);
    await sql`update webhooks set secrets = ${sealed} where id = ${id}`.execute(db);
  }
};

/** Format 1 left a deleted org's attempts in the totals, and its stored answers. A second deletion removes them. */
const deleteOrgsAgain: Format = async ({ runScript, now }) => {
  await runScript(`
    insert into jobs (public_id, org_id, kind, state, processed, progress, created_at, stepped_at)
    select 'job_upgrade' || id, id, 'delete_org', '{"webhookIds":[]}', 0, 0, ${now}, ${now} from orgs
    where uid is null and (id in (select -subject from stats) or id in (select org_id from idempotency))
      and id not in (select org_id from jobs where kind = 'delete_org' and finished_at is null)
  `);
};

/** Successes of format 1 stay rows until they expire. The log's filter by type now goes through the event index. */
const addRuns: Format = async ({ kind, runScript }) => {
  await runScript(`
    create table delivery_runs (
      last_id bigint not null, finished_at bigint not null, webhook_id integer not null, entries text not null,
      primary key (webhook_id, last_id)
    ) ${SCHEMA_WORDS[kind].clustered};
    drop index deliveries_by_type;
    alter table deliveries drop column type_term;
  `);
};

const extendCatalog: Format = async ({ runScript }) => {
  await runScript(`
    alter table event_types add column deprecated smallint not null default 0;
    alter table event_types add column schema_version bigint not null default 0;
    create index event_types_declared on event_types (name) where declared = 1;
    create index org_types_by_name on org_types (name);
  `);
};

/** Sessions that are open cannot be told from those of links, so none of them may create keys. */
const describeKeys: Format = async ({ runScript }) => {
  const made = "from audit where audit.target = keys.public_id and audit.action = 'key.created'";
  await runScript(`
    alter table keys add column allow_keys smallint not null default 0;
    alter table keys add column maker_key_id text;
    alter table keys add column maker_name text;
    alter table keys add column last_used_at bigint;
    alter table audit add column target_name text;
    alter table audit add column by_org smallint not null default 0;
    create index audit_of_own_changes on audit (org_id, at) where by_org = 1;
    update keys set allow_keys = 1, maker_key_id = (select actor_key_id ${made}), maker_name = (select actor_name ${made})
      where kind = 'key';
    update audit set target_name = (select name from keys where keys.public_id = audit.target)
      where action = 'key.created';
  `);
};

/** Where a publication takes in all tables, as for change capture, one without a key cannot be changed without this. */
const identifyRows: Format = async ({ kind, runScript }) => {
  if (kind === "postgres")
    await runScript("alter table meta replica identity full; alter table signals replica identity full");
};

const FAILOVER = `
  -- Release 0.1.0 gives no format, and so cannot take a lease again.
  alter table servers add column format integer not null, add column renewed_at timestamptz not null default now();

  -- The cluster, its timeline, and a table's object id, which a restored dump does not keep.
  create function cluster_identity() returns text language plpgsql as $$
  declare
    copy text := 'inturn.meta'::regclass::oid;
  begin
    return format('%s %s %s', (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8), copy);
  exception when insufficient_privilege or feature_not_supported or object_not_in_prerequisite_state then
    -- A standby has no timeline of its own to tell, and a managed service may keep it to itself.
    return copy;
  end $$;

  -- alive_at is when a server last stopped cleanly, or stored the identity.
  create table cluster (identity text primary key, alive_at timestamptz not null);
  insert into cluster values (cluster_identity(), now());

  create function check_database(known_format integer) returns void language plpgsql as $$
  declare
    stored record;
  begin
    select format, identity into stored from inturn.meta, inturn.cluster;
    if stored.format > known_format then
      raise exception 'The database has format %, and this Inturn knows formats up to %. Upgrade Inturn.',
        stored.format, known_format using errcode = 'IN001';
    elsif stored.identity <> inturn.cluster_identity() then
      raise exception 'The database has failed over or been restored. Writes wait until a server has adopted it.'
        using errcode = 'IN002';
    end if;
  end $$;
`;

const addFailover: Format = async ({ kind, runScript }) => {
  await runScript("alter table meta add column earlier_generations text not null default '[]'");
  if (kind === "postgres") await runScript(FAILOVER);
};

// It runs in each of the application's transactions. So it sends no NOTIFY, which makes commits take turns, and in the
// usual case runs one statement: PL/pgSQL works out an expression without a subquery at a fraction of a statement's cost.
const PUBLISH = String.raw`
  create or replace function publish(
    type text, data anycompatible, org text default null, object_type text default null, object_id text default null,
    idempotency_key text default null, api_version text default null, id text default null
  ) returns void language plpgsql security definer set search_path = inturn, pg_temp as $$
  declare
    body text;
    fault text;
  begin
    -- Checked before any cast, since the cast of a caller's own type would run with this function's rights.
    if pg_typeof(data) <> all ('{text,varchar,json,jsonb}'::regtype[]) then
      raise exception 'inturn.publish: data must be json, jsonb or JSON text. Wrap it in to_json().'
        using errcode = 'invalid_parameter_value';
    end if;
    body := btrim(data::text, E' \t\r\n');

    fault := case
      when type is null or type !~ '^[A-Za-z0-9_/:-]+(\.[A-Za-z0-9_/:-]+)*$' or length(type) > 255
        then 'type must be dot-separated words of letters, digits, _, -, / and :, of at most 255 characters'
      when starts_with(type, 'webhook.') then 'type must not start with webhook., which is kept for notices'
      when body is null then 'data must not be SQL null; for JSON null pass ''null'''
      when octet_length(body) > 1048576 then 'data is larger than the limit of 1 MiB'
      when (object_type is null) <> (object_id is null) then 'object_type and object_id must be given together'
      when id !~ '^[A-Za-z0-9_-]+$' or length(id) > 128 then 'id must be 1 to 128 letters, digits, _ or -'
      when object_type = '' or length(object_type) > 255 then 'object_type must be 1 to 255 characters'
      when object_id = '' or length(object_id) > 255 then 'object_id must be 1 to 255 characters'
      when idempotency_key = '' or length(idempotency_key) > 255 then 'idempotency_key must be 1 to 255 characters'
      when api_version = '' or length(api_version) > 255 then 'api_version must be 1 to 255 characters'
    end;
    if fault is null and octet_length(body) - octet_length(replace(replace(body, '[', ''), '{', '')) > 128 then
      select 'data is nested deeper than the limit of 128' into fault from (
        select sum(case when mark in ('[', '{') then 1 else -1 end) over (order by place) as depth
        from unnest(string_to_array(
          regexp_replace(regexp_replace(body, '"(?:[^"\\]|\\.)*"', '', 'g'), '[^][{}]+', '', 'g'), null
        )) with ordinality as marks (mark, place)
      ) as depths where depth > 128 limit 1;
    end if;

    -- The cast raises an error if the text is not JSON.
    if fault is null and body::json is not null then
      if org is null then
        insert into outbox (org_id, event_id, type, api_version, object_type, object_id, idempotency_key, size, data)
        select 1, id, type, api_version, object_type, object_id, idempotency_key, octet_length(body), body
        where not exists (select from orgs where orgs.id > 1 and uid is not null);
      else
        insert into outbox (org_id, event_id, type, api_version, object_type, object_id, idempotency_key, size, data)
        select orgs.id, publish.id, type, api_version, object_type, object_id, idempotency_key, octet_length(body), body
        from orgs where uid = org;
      end if;
      if found then return; end if;
      fault := case
        when org is null then 'org is required, since there are several orgs' else format('org %L does not exist', org)
      end;
    end if;
    raise exception 'inturn.publish: %.', fault using errcode = 'invalid_parameter_value';
  end $$;
`;

const ENSURE_ORG = `
  create function ensure_org(uid text, name text) returns void
  language plpgsql security definer set search_path = inturn, pg_temp as $$
  declare
    at_ms bigint := extract(epoch from clock_timestamp()) * 1000;
  begin
    if uid is null or uid collate "C" !~ '^[!-~]([ -~]*[!-~])?$' or length(uid) > 255 then
      raise exception 'inturn.ensure_org: uid must be 1 to 255 printable ASCII characters, with no space at either end.'
        using errcode = 'invalid_parameter_value';
    elsif name is null or length(name) not between 1 and 255 then
      raise exception 'inturn.ensure_org: name must be 1 to 255 characters.' using errcode = 'invalid_parameter_value';
    end if;
    -- An insert would wait for whoever is changing the existing org, as each publish to it does.
    if exists (select from orgs where orgs.uid = ensure_org.uid) then return; end if;
    with created as (
      insert into orgs (uid, name, admin_emails, allow_private, created_at) values (uid, name, '[]', 0, at_ms)
      on conflict do nothing returning id
    )
    insert into audit (at, org_id, org, actor_name, action, target, fields)
    select at_ms, id, uid, 'SQL role ' || session_user, 'org.created', uid, '[]' from created;
  end $$;
  revoke all on function ensure_org from public;
`;

const defineSqlFunctions: Format = async ({ kind, runScript }) => {
  if (kind === "postgres") await runScript(PUBLISH + ENSURE_ORG);
};

const placeRejections: Format = async ({ runScript }) => {
  await runScript(`
    alter table outbox add column rejected_after bigint;
    update outbox set rejected_after = rejected_at * 1000 - 1 where rejection is not null;
  `);
};

const settleRecipients: Format = async ({ runScript }) => {
  await runScript("alter table mail add column settled text not null default '[]'");
};

/** What lets each org's work go on in steps and turns of its own. */
const addTurns: Format = async ({ kind, runScript }) => {
  const { serial, key, clustered } = SCHEMA_WORDS[kind];
  await runScript(`
    alter table orgs add column fan_out_from bigint;
    create index orgs_fanning_out on orgs (id) where fan_out_from is not null;
    alter table queues add column accepts_through bigint not null default 0;

    alter table meta rename column next_delivery_id to delivery_id_base;
    create table id_blocks (id ${serial});

    create table due_sweeps (org_id integer not null, through bigint not null, primary key (org_id, through)) ${clustered};
    create index kept_events_by_org on kept_events (org_id, kept_from);

    alter table jobs add column starts integer not null default 0;
    alter table jobs add column failed smallint not null default 0;
    create index jobs_open on jobs (org_id, stepped_at) where finished_at is null;

    create table notice_limits (
      subject integer not null, type ${key} not null, org_id integer not null, recent text not null,
      due_at bigint not null, held text, held_count bigint not null, primary key (subject, type)
    );
    create index notice_limits_by_time on notice_limits (due_at);
  `);
};

/** The default lets SQL publishers name their trace without another signature of `publish`, whose grants would be lost. */
const addTracesAndNoticeCopies: Format = async ({ kind, runScript }) => {
  const ofTransaction = kind === "postgres" ? "default left(current_setting('inturn.traceparent', true), 255)" : "";
  await runScript(`
    alter table events add column traceparent text;
    alter table outbox add column traceparent text ${ofTransaction};
    create table notice_copies (
      id ${SCHEMA_WORDS[kind].serial}, org_id integer not null, type text not null, webhook_id text not null,
      data text not null
    );
  `);
};

/** `postgres/eras.ts` gives the reason. */
const addEras: Format = async ({ kind, runScript }) => {
  if (kind !== "postgres") return;
  await runScript(`
    alter table orgs add column era bigint not null default 0, drop constraint orgs_pkey, add primary key (id, era);
    alter table queues add column era bigint not null default 0, drop constraint queues_pkey,
      add primary key (webhook_id, era);
  `);
};

const STEPS: Format[] = [
  identifyRows,
  applyDeferredWrites,
  renameColumns,
  hideUrls,
  listPreviousKeys,
  deleteOrgsAgain,
  addRuns,
  extendCatalog,
  describeKeys,
  addFailover,
  defineSqlFunctions,
  addHealth,
  settleRecipients,
  // These end by locking `orgs` or `outbox`, which stops the application's publishes until the commit. So they come last.
  addUsage,
  addTurns,
  addEras,
  addTracesAndNoticeCopies,
  placeRejections,
];

export const runs: Format = async (upgrade) => {
  for (const step of STEPS) await step(upgrade);
};

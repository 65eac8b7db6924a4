/** The words in which the two databases' table definitions differ. */
export interface SchemaWords {
  /** An integer primary key that counts up and is never reused. */
  serial: string;
  /** Text that sorts by its bytes. */
  key: string;
  /** Ends a table of narrow rows that are stored in the order of their primary key. */
  clustered: string;
  /** Ends a table whose rows are updated all the time. */
  hot: string;
  /** The type of a primary key that is one integer. */
  rowKey: string;
}

/** Format 1. `tables.ts` says what the columns mean. */
export function firstSchema({ serial, key, clustered, hot, rowKey }: SchemaWords): string {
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
      webhook_id ${rowKey} primary key, org_id integer not null,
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

// Format 2. It is not released yet, and freezes when it is. `core/tables.ts` says what the columns mean.

import { CompiledQuery, sql } from "kysely";
import { hideUrls } from "./002-hide-urls.js";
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

type SealedWebhook = { id: number; public_id: string; secrets: string };

/** Format 1 had room for one previous signing key. */
const listPreviousKeys: Format = async ({ db, cipher }) => {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const { rows }: { rows: SealedWebhook[] } = await sql<SealedWebhook>`
      select id, public_id, secrets from webhooks where id > ${after} order by id limit 1000`.execute(db);
    for (const { id, public_id, secrets } of rows) {
      const { keys, ...rest } = cipher.open<{ keys: { previous?: object } }>(secrets, public_id);
      if (!keys.previous) continue;
      const sealed = cipher.seal({ ...rest, keys: { ...keys, previous: [keys.previous] } }, public_id);
      await sql`update webhooks set secrets = ${sealed} where id = ${id}`.execute(db);
    }
    after = rows.at(-1)?.id;
  }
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
    update keys set allow_keys = 1, maker_key_id = (select actor_key_id ${made}), maker_name = (select actor_name ${made})
      where kind = 'key';
    update audit set target_name = (select name from keys where keys.public_id = audit.target)
      where action = 'key.created';
  `);
};

const STEPS: Format[] = [
  applyDeferredWrites,
  renameColumns,
  hideUrls,
  listPreviousKeys,
  addRuns,
  extendCatalog,
  describeKeys,
  // The steps run in this order.
];

export const runs: Format = async (upgrade) => {
  for (const step of STEPS) await step(upgrade);
};

import type pg from "pg";
import { migrationScript, READ_FORMAT, SETTINGS_TABLE } from "./formats/index.js";

const INSUFFICIENT_PRIVILEGE = "42501";
/** SQL_ASCII converts nothing, so it too gives back the bytes that it was given. */
const LOSSLESS_ENCODINGS = ["UTF8", "SQL_ASCII"];

const TABLES_WITHOUT_GRANTS = String.raw`
  select distinct relname as name from pg_class, unnest(array['select', 'insert', 'update', 'delete']) privilege
  where relname like 'inturn\_inbox\_%' and relkind = 'r' and pg_table_is_visible(oid)
    and not has_table_privilege(oid, privilege)
  order by 1`;

async function refuseLossyEncoding(client: pg.PoolClient): Promise<void> {
  const encoding = (await client.query("show server_encoding")).rows[0].server_encoding;
  if (LOSSLESS_ENCODINGS.includes(encoding)) return;
  throw new Error(
    `The database's encoding is ${encoding}, which cannot hold every event. Use one created with ENCODING 'UTF8'; pg_dump moves an inbox there.`,
  );
}

async function refuseMissingGrants(client: pg.PoolClient): Promise<void> {
  const tables = (await client.query(TABLES_WITHOUT_GRANTS)).rows.map(({ name }) => name);
  if (tables.length === 0) return;
  throw new Error(`This role needs SELECT, INSERT, UPDATE and DELETE on ${tables.join(", ")}. Grant them.`);
}

/** Refuses a database that would fail at some later event. An inbox that is up to date needs no right to create. */
export async function setUpInbox(client: pg.PoolClient): Promise<void> {
  await refuseLossyEncoding(client);
  await refuseMissingGrants(client);
  const { rowCount: exists } = await client.query(
    "select 1 from pg_class where relname = $1 and pg_table_is_visible(oid)",
    [SETTINGS_TABLE],
  );
  const script = migrationScript(exists ? (await client.query(READ_FORMAT)).rows[0]?.value : undefined, "postgres");
  if (!script) return;
  await client.query(script).catch((cause: pg.DatabaseError) => {
    if (cause.code !== INSUFFICIENT_PRIVILEGE) throw cause;
    throw new Error(
      `Its tables must be ${exists ? "upgraded" : "created"}, which this role may not do (${cause.message}). Start a receiver once as a role that may create tables and owns the inbox's.`,
      { cause },
    );
  });
}

const INBOX_FORMAT = 1;

/** The format is kept in a table, not in `user_version`, because the database may be the application's own. */
export const CREATE_SETTINGS =
  "create table if not exists inturn_inbox_settings (name text primary key, value text not null)";
export const READ_FORMAT = "select value from inturn_inbox_settings where name = 'format'";

/**
 * Only the first pending event of each queue has a `due_at`, so finding work never scans a blocked backlog.
 * Bodies lie apart, so that a change of state does not rewrite them and dropping them frees whole pages.
 */
export const createTables = (integer: string, generated = "") => `
  create table inturn_inbox_events (
    position ${integer} ${generated} primary key,
    id text not null,
    org text not null,
    queue text not null,
    created text not null,
    state text not null,
    due_at double precision,
    attempts integer not null default 0,
    finished_at double precision,
    finished_handlers text,
    error text,
    unique (id, org)
  );
  create index inturn_inbox_due on inturn_inbox_events (due_at, position) where due_at is not null;
  create index inturn_inbox_queues on inturn_inbox_events (queue, created, position) where state = 'pending';
  create index inturn_inbox_dead on inturn_inbox_events (position) where state = 'dead';
  create index inturn_inbox_done on inturn_inbox_events (finished_at) where state = 'done' and finished_at is not null;
  create table inturn_inbox_bodies (position ${integer} primary key, facts text not null, body text not null);
  create table inturn_inbox_marks (queue text primary key, created text not null, sequence double precision);
  insert into inturn_inbox_settings values ('format', '${INBOX_FORMAT}'), ('created_at', '${new Date().toISOString()}');
`;

export function refuseNewerFormat(found: string): void {
  if (Number(found) <= INBOX_FORMAT) return;
  throw new Error(
    `This inbox has format ${found}, and this release of Inturn reads up to format ${INBOX_FORMAT}. Upgrade Inturn; the inbox is unchanged.`,
  );
}

export const INBOX_FORMAT = 1;

/** The format is kept in a table, not in `user_version`, because the database may be the application's own. */
export const CREATE_SETTINGS =
  "create table if not exists inturn_inbox_settings (name text primary key, value text not null)";
export const READ_FORMAT = "select value from inturn_inbox_settings where name = 'format'";

/** Only the first pending event of each queue has a `due_at`, so finding work never scans a blocked backlog. */
export const createTables = (positionType: string) => `
  create table inturn_inbox_events (
    position ${positionType} primary key,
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
    facts text,
    body text,
    unique (id, org)
  );
  create index inturn_inbox_due on inturn_inbox_events (due_at, position) where due_at is not null;
  create index inturn_inbox_queues on inturn_inbox_events (queue, created, position) where state = 'pending';
  create index inturn_inbox_dead on inturn_inbox_events (position) where state = 'dead';
  create index inturn_inbox_bodies on inturn_inbox_events (finished_at) where state = 'done' and body is not null;
  create table inturn_inbox_marks (queue text primary key, created text not null, sequence double precision);
  insert into inturn_inbox_settings values ('format', '${INBOX_FORMAT}'), ('created_at', '${new Date().toISOString()}');
`;

export function refuseNewerFormat(found: string): void {
  if (Number(found) <= INBOX_FORMAT) return;
  throw new Error(
    `This inbox has format ${found}, and this release of Inturn reads up to format ${INBOX_FORMAT}. Upgrade Inturn; the inbox is unchanged.`,
  );
}

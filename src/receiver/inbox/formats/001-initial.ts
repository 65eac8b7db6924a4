// Released in 0.1.0, and so frozen: users' inboxes were made by exactly these statements.

/**
 * Only the first pending event of each queue has a `due_at`, so finding work never scans a blocked backlog.
 * Bodies lie apart, so that a change of state does not rewrite them and dropping them frees whole pages.
 */
export function initial(database: "sqlite" | "postgres"): string {
  const [integer, generated] = database === "sqlite" ? ["integer", ""] : ["bigint", "generated always as identity"];
  return `
  create table if not exists inturn_inbox_settings (name text primary key, value text not null);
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
  create table inturn_inbox_marks (queue text primary key, created text not null, sequence double precision);`;
}

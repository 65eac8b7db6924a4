/**
 * `inturn_inbox_unfinished` counts the attempts at an event that began since its last outcome. It is a table of its
 * own because on PostgreSQL the count must commit while the claim's open transaction locks the event's row.
 * `interruptions` keeps how many of an event's `attempts` ended that way, since those use up no retry.
 *
 * The new name for `created` makes a format 1 receiver that is still running answer 503. It would otherwise go on
 * storing events under other locks, and take a batch for one event that no handler wants.
 */
export function interruptions(database: "sqlite" | "postgres"): string {
  const integer = database === "sqlite" ? "integer" : "bigint";
  return `
  create table inturn_inbox_unfinished (position ${integer} primary key, attempts integer not null);
  alter table inturn_inbox_events add column interruptions integer not null default 0;
  alter table inturn_inbox_events rename column created to created_at;`;
}

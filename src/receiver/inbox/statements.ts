// The statements that both databases run, each with its values.
import type { ClaimTarget, NewEntry, Settlement } from "./types.js";

export type Statement = [sql: string, values: unknown[]];

/** Takes a list of positions as one value. Each database spells that in its own way, and its driver replaces this. */
export const IN_LIST = "in (list ?)";

/** An org left out matches any: a compact delivery names none, and the same event in the feed does. */
export const sameEvent = (table: string, id: string, org: string) =>
  `${table}.id = ${id} and (${table}.org = ${org} or ${table}.org = '' or ${org} = '')`;
export const dueUnlessQueued = (queue: string) => `case when exists (
  select 1 from inturn_inbox_events q where q.queue = ${queue} and q.state = 'pending') then null else 0 end`;

const FIND = `select state from inturn_inbox_events e where ${sameEvent("e", "?", "?")}`;

const selectClaimed = (body: string) => `
  select e.position, e.queue, e.created_at as created, b.facts, ${body} as body, e.attempts, e.interruptions,
    coalesce(u.attempts, 0) as unfinished, e.finished_handlers, m.created as mark_created, m.sequence as mark_sequence
  from inturn_inbox_events e
    join inturn_inbox_bodies b on b.position = e.position
    left join inturn_inbox_unfinished u on u.position = e.position
    left join inturn_inbox_marks m on m.queue = e.queue`;
const DUE = `${selectClaimed("b.body")} where e.due_at <= ? order by e.due_at, e.position`;
const DUE_IN_QUEUE = `${selectClaimed("b.body")}
  where e.queue = ? and e.state = 'pending' and e.due_at is not null and (e.due_at <= ? or e.id = ?)`;
const WAITING = `${selectClaimed("case when octet_length(b.body) <= ? then b.body end")}
  where e.queue = ? and e.state = 'pending' and e.due_at is null order by e.created_at, e.position limit ?`;

const BEGIN = `
  insert into inturn_inbox_unfinished select position, 1 from inturn_inbox_events where position ${IN_LIST}
  on conflict (position) do update set attempts = inturn_inbox_unfinished.attempts + 1`;
const END = `delete from inturn_inbox_unfinished where position ${IN_LIST}`;
const RECORD = `
  update inturn_inbox_events
  set state = ?, due_at = ?, finished_at = ?, error = ?, finished_handlers = ?, attempts = ?, interruptions = ?
  where position = ?`;
const RECORD_PASSED = `
  update inturn_inbox_events
  set state = 'done', due_at = null, finished_at = ?, error = null, finished_handlers = null, attempts = attempts + 1
  where position ${IN_LIST}`;
const PROMOTE_NEXT = `
  update inturn_inbox_events set due_at = 0 where position = (
    select position from inturn_inbox_events where queue = ? and state = 'pending' order by created_at, position limit 1)`;
const SAVE_MARK = `
  insert into inturn_inbox_marks (queue, created, sequence) values (?, ?, ?)
  on conflict (queue) do update set created = excluded.created, sequence = excluded.sequence`;
const REVIVE = `
  update inturn_inbox_events
  set state = 'pending', attempts = 0, interruptions = 0, finished_at = null, due_at = ${dueUnlessQueued("?")}
  where position = ? and state = 'dead'`;

export const find = ({ id, org }: NewEntry): Statement => [FIND, [id, org, org]];

export function claimable(now: number, target?: ClaimTarget): Statement {
  return target ? [DUE_IN_QUEUE, [target.queue, now, target.id]] : [DUE, [now]];
}

/** The events behind a queue's head. A body over `bodyBytes` comes as null. */
export function waiting(queue: string, limit: number, bodyBytes: number): Statement {
  return [WAITING, [bodyBytes, queue, limit]];
}

export const begin = (positions: number[]): Statement => [BEGIN, [positions]];

export function settle<Db>({ begun, passed, row, outcome }: Settlement<Db>): Statement[] {
  const { position, queue, interruptions, unfinished } = row;
  const { state, at, attempts, error = null, finishedHandlers = null, mark } = outcome;
  const times = state === "pending" ? [at, null] : [null, at];
  const statements: Statement[] = [
    [END, [begun]],
    [RECORD, [state, ...times, error, finishedHandlers, attempts, interruptions + unfinished, position]],
  ];
  if (passed.length > 0) statements.push([RECORD_PASSED, [Date.now(), passed]]);
  if (state !== "pending") statements.push([PROMOTE_NEXT, [queue]]);
  if (mark) statements.push([SAVE_MARK, [queue, mark.created, mark.sequence]]);
  return statements;
}

export const revive = (position: number, queue: string): Statement => [REVIVE, [queue, position]];

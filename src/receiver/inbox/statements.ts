// The statements that both databases run, each with its values.
import type { ClaimedRow, ClaimTarget, NewEntry, Outcome } from "./types.js";

export type Statement = [sql: string, values: unknown[]];

/** An org left out matches any: a compact delivery names none, and the same event in the feed does. */
const SAME_EVENT = "id = ? and (org = ? or org = '' or ? = '')";
const DUE_UNLESS_QUEUED =
  "case when exists (select 1 from inturn_inbox_events where queue = ? and state = 'pending') then null else 0 end";

const INSERT = `
  insert into inturn_inbox_events (id, org, queue, created, state, due_at)
  values (?, ?, ?, ?, 'pending', ${DUE_UNLESS_QUEUED})`;
const INSERT_BODY = `
  insert into inturn_inbox_bodies (position, facts, body)
  values ((select position from inturn_inbox_events where id = ? and org = ?), ?, ?)`;
const FIND = `select state from inturn_inbox_events where ${SAME_EVENT}`;

const CLAIMABLE = `
  select e.position, e.queue, e.created, b.facts, b.body, e.attempts, e.finished_handlers,
    m.created as mark_created, m.sequence as mark_sequence
  from inturn_inbox_events e
    join inturn_inbox_bodies b on b.position = e.position
    left join inturn_inbox_marks m on m.queue = e.queue`;
const DUE = `${CLAIMABLE} where e.due_at <= ? order by e.due_at, e.position`;
const DUE_IN_QUEUE = `${CLAIMABLE}
  where e.queue = ? and e.state = 'pending' and e.due_at is not null and (e.due_at <= ? or e.id = ?)`;

const RECORD = `
  update inturn_inbox_events
  set state = ?, due_at = ?, finished_at = ?, error = ?, finished_handlers = ?, attempts = attempts + 1
  where position = ?`;
const PROMOTE_NEXT = `
  update inturn_inbox_events set due_at = 0 where position = (
    select position from inturn_inbox_events where queue = ? and state = 'pending' order by created, position limit 1)`;
const SAVE_MARK = `
  insert into inturn_inbox_marks (queue, created, sequence) values (?, ?, ?)
  on conflict (queue) do update set created = excluded.created, sequence = excluded.sequence`;
const REVIVE = `
  update inturn_inbox_events set state = 'pending', attempts = 0, finished_at = null, due_at = ${DUE_UNLESS_QUEUED}
  where position = ? and state = 'dead'`;

export const find = ({ id, org }: NewEntry): Statement => [FIND, [id, org, org]];

export function insert({ id, org, queue, created, facts, body }: NewEntry): Statement[] {
  return [
    [INSERT, [id, org, queue, created, queue]],
    [INSERT_BODY, [id, org, facts, body]],
  ];
}

export function claimable(now: number, target?: ClaimTarget): Statement {
  return target ? [DUE_IN_QUEUE, [target.queue, now, target.id]] : [DUE, [now]];
}

export function settle<Db>({ position, queue }: ClaimedRow, outcome: Outcome<Db>): Statement[] {
  const { state, at, error = null, finishedHandlers = null, mark } = outcome;
  const times = state === "pending" ? [at, null] : [null, at];
  const statements: Statement[] = [[RECORD, [state, ...times, error, finishedHandlers, position]]];
  if (state !== "pending") statements.push([PROMOTE_NEXT, [queue]]);
  if (mark) statements.push([SAVE_MARK, [queue, mark.created, mark.sequence]]);
  return statements;
}

export const revive = (position: number, queue: string): Statement => [REVIVE, [queue, position]];

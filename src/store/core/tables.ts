import type { Generated, Selectable } from "kysely";
import type { Role } from "../../protocol/access.js";
import type { Job } from "../../protocol/api/common.js";
import type { NoticeType } from "../../protocol/notices.js";
import type { Pace } from "../../rules/pace.js";
import type { Health } from "../../rules/retry-policy.js";

// Times are milliseconds since 1970, except those of events, which are microseconds. JSON is kept as text.

type Flag = 0 | 1;

interface Meta {
  format: number;
  /** A known text, sealed, which shows whether the encryption key is the right one. */
  key_check: string;
  /** Changes at a restore or failover, after which older feed cursors may stand past events that were lost. */
  generation: string;
  /** A list of `EarlierGeneration`: those whose cursors still work, if they stand at an event that survived. */
  earlier_generations: string;
  /** Every event up to this time is committed, and no later one will be given such a time. */
  feed_floor: number;
  /** Every event up to this time has left the feed, or its org has a row in `due_sweeps`. */
  swept_through: number;
  /** Added to the ids of every block of deliveries. A restore raises it. */
  delivery_id_base: number;
  /** Changes when a type is declared or deleted. */
  catalog_version: number;
  first_key_made: Flag;
}

interface Orgs {
  id: Generated<number>;
  /** Null once deleted. The row stays, so that its id is never reused. */
  uid: string | null;
  name: string;
  admin_emails: string;
  allow_private: Flag;
  created_at: number;
  /** The time of the org's latest event. */
  clock: Generated<number>;
  /** The time of the latest event that has left the feed. */
  expired_through: Generated<number>;
  /** Delivery ids and queue positions come from a block that the org has reserved. */
  next_delivery_id: Generated<number>;
  delivery_id_limit: Generated<number>;
  /** Changes with the org's subscriptions. */
  routing_version: Generated<number>;
  /** The latest day with any usage, counted from 1970, and its counts. Earlier days are in `usage`. */
  usage_day: Generated<number>;
  day_events: Generated<number>;
  day_deliveries: Generated<number>;
  /** While a large publish is fanned out in steps: the time of the first event that has no deliveries yet. */
  fan_out_from: Generated<number | null>;
}

interface Keys {
  id: Generated<number>;
  public_id: string;
  hash: string;
  kind: "key" | "link" | "session";
  /** For a link or session: the public id of the key that it came from. */
  origin: string | null;
  name: string;
  role: Role;
  scopes: string;
  org_id: number | null;
  created_at: number;
  expires_at: number | null;
  /** Whether it may create keys. A link passes this on to its session. */
  allow_keys: Flag;
  /** Who made it: the public id of their key, and the name of that key or of their session. */
  maker_key_id: string | null;
  maker_name: string | null;
  last_used_at: number | null;
}

interface Webhooks {
  id: Generated<number>;
  public_id: string;
  org_id: number;
  uid: string | null;
  created_at: number;
  updated_at: number;
  settings: string;
  secrets: string;
  /** These two repeat parts of `settings`, for queries. */
  search_text: string;
  rate_limited: Flag;
}

/** What changes with each delivery, kept apart from the webhook so that many such rows share a page. */
interface Queues extends Health, Omit<Pace, "busy_ms" | "busy_count"> {
  busy_ms: Generated<number>;
  busy_count: Generated<number>;
  webhook_id: number;
  org_id: number;
  /** Rises with each change that makes a lane's memory of the webhook or its deliveries stale. */
  version: number;
  /** The version at which the URL last changed. */
  url_version: number;
  next_sequence: number;
  /** The latest position given out. */
  tail: number;
  backlog: number;
  /** How many of its deliveries have that status. */
  exhausted: Generated<number>;
  /** Rises at each success. Exhausted deliveries carry it, so a resume finds those given up since the last success. */
  success_epoch: number;
  last_success_at: number | null;
  highest_success_id: number;
  last_failed_id: number | null;
  /** Earlier parts of the backlog that are handled in another way than the webhook's ordering says. */
  segments: string | null;
  /** Once disabled, it still gets the events up to this time: those that were accepted, but not yet fanned out. */
  accepts_through: Generated<number>;
  /** A webhook's delivery ids rise with their events' times, except between these two. */
  first_backfilled_id: number | null;
  last_backfilled_id: number | null;
}

interface Events {
  org_id: number;
  created_at: number;
  id: string;
  own_id: Flag;
  type: string;
  api_version: string;
  object_type: string | null;
  object_id: string | null;
  erased: Flag;
  size: number;
  /** The event's deliveries have consecutive ids, one for each of `webhook_ids`. A backfill adds pairs of ids. */
  first_delivery_id: number;
  webhook_ids: string;
  /** The trace that it was published in. */
  traceparent: string | null;
  data: string;
}

interface EventIndex {
  index_key: number;
  org_id: number;
  created_at: number;
}

/** Events that have left the feed, but that a delivery still needs. */
interface KeptEvents {
  org_id: number;
  created_at: number;
  /** No delivery of it can expire until the retention time after this. */
  kept_from: number;
}

interface EventTypes {
  name: string;
  declared: Flag;
  deprecated: Generated<Flag>;
  description: string | null;
  schema: string | null;
  /** Changes with `schema`. */
  schema_version: Generated<number>;
  example: string | null;
}

export const STATUS = { pending: 0, retrying: 1, succeeded: 2, exhausted: 3, skipped: 4 } as const;
export type StatusCode = (typeof STATUS)[keyof typeof STATUS];

/** Deliveries that wait, or that did anything but succeed at once. */
interface Deliveries {
  webhook_id: number;
  /** Set at its first change, and so on all that have had trouble, for the index that lists those by org. */
  org_id: number | null;
  id: number;
  /** Its place in the queue: its id, until a replay moves it. */
  position: number;
  sequence: number;
  event_at: number;
  status: StatusCode;
  /** With `per_object`, while it waits: the object's queue. */
  queue_key: string | null;
  /** When a retry is due. In the parallel orderings, 0 marks an untried delivery that nothing holds up. */
  next_attempt_at: number | null;
  attempts: number;
  /** Attempts used of the current retry schedule. */
  tries: number;
  /** If exhausted: the queue's `success_epoch` at that time. */
  success_epoch: number | null;
  finished_at: number | null;
  log: string | null;
}

/** Routine successes, many to a record. See `rows/runs.ts`. */
interface DeliveryRuns {
  webhook_id: number;
  /** No delivery in it has a higher id. */
  last_id: number;
  /** When the last of them succeeded. They expire together. */
  finished_at: number;
  entries: string;
}

interface Redeliveries {
  id: Generated<number>;
  webhook_id: number;
  delivery_id: number;
}

interface Idempotency {
  scope: string;
  key: string;
  org_id: number | null;
  fingerprint: string;
  /** Null while a call with an outside effect is under way. */
  answer: string | null;
  expires_at: number;
}

interface Jobs {
  id: Generated<number>;
  public_id: string;
  org_id: number;
  kind: Job["kind"];
  state: string;
  processed: number;
  /** In thousandths. */
  progress: number;
  created_at: number;
  stepped_at: number;
  /** How many processes have started on it since it last got a step further. */
  starts: Generated<number>;
  failed: Generated<Flag>;
  finished_at: number | null;
}

interface Mail {
  webhook_id: number;
  type: NoticeType;
  org_id: number;
  notice: string;
  /** While it is retried: a JSON list of the addresses that need no further try. */
  settled: Generated<string>;
  /** When it was queued or, later, sent. */
  dated: number;
  due_at: number | null;
}

/** See `events/notice-limits.ts`. */
interface NoticeLimits {
  /** A webhook's id, or an org's id negated. */
  subject: number;
  type: string;
  org_id: number;
  recent: string;
  /** When the held notice may go out or, with none, when this row may be deleted. */
  due_at: number;
  /** The data of the latest notice that was over the limit, and how many were. */
  held: string | null;
  held_count: number;
}

interface Stats {
  step: number;
  /** A webhook's id, an org's id negated, or 0 for all. */
  subject: number;
  at: number;
  succeeded: number;
  failed: number;
  total_ms: number;
  max_ms: number;
}

interface Audit {
  id: Generated<number>;
  at: number;
  org_id: number | null;
  org: string | null;
  actor_key_id: string | null;
  actor_name: string;
  /** Whether one of the org's own keys or sessions made the change. */
  by_org: Generated<0 | 1>;
  action: string;
  target: string;
  /** The name of a key or link, whose own row may be gone. */
  target_name: string | null;
  fields: string;
}

/** SQL publishes that have not yet joined their org's order. Only PostgreSQL fills it. */
interface Outbox {
  id: Generated<number>;
  org_id: number;
  event_id: string | null;
  type: string;
  api_version: string | null;
  object_type: string | null;
  object_id: string | null;
  idempotency_key: string | null;
  /** The setting `inturn.traceparent` of the transaction that published it, unchecked. */
  traceparent: string | null;
  /** Why it was refused. Such a row waits for an operator. */
  rejection: string | null;
  rejected_at: number | null;
  /** Its place in the org's order: events with a later time than this were published after it. */
  rejected_after: number | null;
  size: number;
  data: string;
}

export interface Tables {
  meta: Meta;
  orgs: Orgs;
  keys: Keys;
  webhooks: Webhooks;
  queues: Queues;
  events: Events;
  event_index: EventIndex;
  kept_events: KeptEvents;
  /** Orgs that have events up to a time for retention to look at. */
  due_sweeps: { org_id: number; through: number };
  /** Always empty. Only its counter is used. */
  id_blocks: { id: Generated<number> };
  event_types: EventTypes;
  org_types: { org_id: number; name: string };
  deliveries: Deliveries;
  delivery_runs: DeliveryRuns;
  redeliveries: Redeliveries;
  /** Notices that wait to be published to the org that gets every org's. */
  notice_copies: { id: Generated<number>; org_id: number; type: NoticeType; webhook_id: string; data: string };
  usage: { day: number; org_id: number; events: number; deliveries: number };
  slow_attempts: { server: string; expires_at: number; delivery_ids: string };
  idempotency: Idempotency;
  jobs: Jobs;
  mail: Mail;
  notice_limits: NoticeLimits;
  stats: Stats;
  audit: Audit;
  outbox: Outbox;
}

export type Row<Table extends keyof Tables> = Selectable<Tables[Table]>;

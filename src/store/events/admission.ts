import { Problem, type ProblemData } from "../../protocol/problem.js";
import { minify } from "../../protocol/raw-json.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import { type EventDraft, fingerprintEvents, newEventId } from "../../rules/event-identity.js";
import { schemaViolation } from "../../rules/event-schema.js";
import { bulkInsert } from "../core/bulk.js";
import { KEY_LIFE_MS, keyReused } from "../core/idempotency.js";
import { type LockedOrg, orgDeleted } from "../core/org-lock.js";
import type { Row } from "../core/tables.js";
import { type Placement, pairIsIn, type Transaction } from "../core/transaction.js";
import { findEvents, readEventData, toWireEvent } from "../rows/event-rows.js";
import { checkSchemas, type FindFault } from "./schema-checks.js";
import { Unchecked } from "./schema-threads.js";

/** Events that are stored all or none. */
export interface PublishRequest {
  events: EventDraft[];
  /** The orgs as the publisher remembers them. If any is no longer so, the request is refused. */
  orgs?: { id: number; uid: string }[];
  /** Present for a batch, with the `Idempotency-Key` of the whole if it has one. */
  batch?: { orgId: number; idempotencyKey: string | undefined } | undefined;
}

export interface Receipt {
  id: string;
  type: string;
  createdAt: number;
  /** Only for an event that is new: its deliveries to active webhooks. */
  placements?: Placement[];
}

/** `unchecked` is a type whose schema there was no time to check. Pass its events to `checkDrafts`, and try again. */
export type Verdict = { receipts: Receipt[] } | { problem: ProblemData } | { unchecked: string };

export interface AdmittedEvent extends WireEvent {
  ownId: boolean;
  placements: Placement[];
}

const PUBLISH_SCOPE = "publish ";
/** The scopes of all publish keys sort between these two. */
export const PUBLISH_SCOPES = [PUBLISH_SCOPE, `${PUBLISH_SCOPE}~`] as const;
export const publishScopeOf = (orgId: number) => PUBLISH_SCOPE + orgId;

/** Publish keys hold no secret, and are on the hot path, so their answers alone are not sealed. */
export const isPublishScope = (scope: string) => scope.startsWith(PUBLISH_SCOPE);

export const insertPublishKeys = bulkInsert(
  "idempotency",
  ["scope", "key", "org_id", "fingerprint", "answer", "expires_at"],
  `on conflict (scope, key) do update set
    fingerprint = excluded.fingerprint, answer = excluded.answer, expires_at = excluded.expires_at`,
);

/** Gives an event its place in its org's order. The time only rises, whatever the clock does. */
export function stamp(tx: Transaction, org: LockedOrg, draft: EventDraft): AdmittedEvent {
  org.clock = Math.max(tx.now * 1000, org.clock + 1, org.feed_floor + 1);
  return {
    id: draft.id ?? newEventId(org.clock),
    type: draft.type,
    createdAt: org.clock,
    orgId: org.id,
    apiVersion: draft.apiVersion ?? tx.config.apiVersion,
    objectType: draft.objectType,
    objectId: draft.objectId,
    data: draft.data,
    traceparent: draft.traceparent,
    ownId: draft.id !== undefined,
    placements: [],
  };
}

const repeatOf = ({ id, type, createdAt }: Receipt): Receipt => ({ id, type, createdAt });

/** Sorts publishes into new events, repeats and refusals. A refused request leaves no trace. */
export class Admission {
  readonly events: AdmittedEvent[] = [];
  readonly newKeys: Row<"idempotency">[] = [];
  readonly #keys = new Map<string, Row<"idempotency">>();
  readonly #ids = new Map<string, WireEvent & { erased?: boolean }>();

  private constructor(
    private readonly tx: Transaction,
    private readonly orgs: Map<number, LockedOrg>,
    private readonly findFault: FindFault,
  ) {}

  /** Reads, in a few queries, all that judging these requests needs. */
  static async prepare(tx: Transaction, orgs: Map<number, LockedOrg>, requests: PublishRequest[]): Promise<Admission> {
    const [anyOrg] = orgs.values();
    const drafts = requests.flatMap((request) => request.events);
    const admission = new Admission(tx, orgs, await checkSchemas(tx, anyOrg?.catalog_version ?? 0, drafts));
    const keys: [string, string][] = [];
    const idsByOrg = new Map<number, string[]>();
    for (const { events, batch } of requests) {
      if (batch?.idempotencyKey !== undefined) keys.push([publishScopeOf(batch.orgId), batch.idempotencyKey]);
      for (const { orgId, id, idempotencyKey } of events) {
        if (idempotencyKey !== undefined) keys.push([publishScopeOf(orgId), idempotencyKey]);
        if (id !== undefined && !idsByOrg.get(orgId)?.push(id)) idsByOrg.set(orgId, [id]);
      }
    }
    if (keys.length > 0) {
      const rows = await tx.db
        .selectFrom("idempotency")
        .selectAll()
        .where(pairIsIn(tx, "idempotency", ["scope", "key"], keys))
        .execute();
      for (const row of rows) if (row.expires_at > tx.now) admission.#keys.set(`${row.org_id} ${row.key}`, row);
    }
    for (const [orgId, ids] of idsByOrg) {
      for (const event of await findEvents(tx, orgId, ids)) {
        const stored = toWireEvent(event, (await readEventData(tx, event)) ?? "null");
        admission.#ids.set(`${orgId} ${event.id}`, { ...stored, erased: event.erased === 1 });
      }
    }
    return admission;
  }

  judge({ events, orgs, batch }: PublishRequest): Verdict {
    const eventsBefore = this.events.length;
    const keysBefore = this.newKeys.length;
    try {
      if (orgs?.some(({ id, uid }) => this.orgs.get(id)?.uid !== uid)) throw orgDeleted();
      const admitAll = () => events.flatMap((draft, at) => this.#admit(draft, batch ? `events[${at}].` : ""));
      return { receipts: batch ? this.#once(batch, events, "Idempotency-Key", admitAll) : admitAll() };
    } catch (error) {
      if (!(error instanceof Problem || error instanceof Unchecked)) throw error;
      for (const event of this.events.splice(eventsBefore)) this.#ids.delete(`${event.orgId} ${event.id}`);
      for (const row of this.newKeys.splice(keysBefore)) this.#keys.delete(`${row.org_id} ${row.key}`);
      return error instanceof Problem ? { problem: error.toData() } : { unchecked: error.type };
    }
  }

  #once(
    owner: NonNullable<PublishRequest["batch"]>,
    drafts: EventDraft[],
    field: string,
    admit: () => Receipt[],
  ): Receipt[] {
    const { orgId, idempotencyKey: key } = owner;
    if (key === undefined) return admit();
    const fingerprint = fingerprintEvents(drafts);
    const earlier = () => {
      const row = this.#keys.get(`${orgId} ${key}`);
      if (row && row.fingerprint !== fingerprint) throw keyReused(field);
      return row?.answer;
    };
    const answer = earlier();
    if (answer) return JSON.parse(answer);
    const receipts = admit();
    // An item may have taken the very key of its batch.
    if (earlier()) return receipts;
    const row = {
      scope: publishScopeOf(orgId),
      key,
      org_id: orgId,
      fingerprint,
      answer: JSON.stringify(receipts.map(repeatOf)),
      expires_at: this.tx.now + KEY_LIFE_MS,
    };
    this.#keys.set(`${orgId} ${key}`, row);
    this.newKeys.push(row);
    return receipts;
  }

  #admit(draft: EventDraft, path: string): Receipt[] {
    const org = this.orgs.get(draft.orgId);
    if (!org?.uid) throw orgDeleted();
    return this.#once(draft, [draft], path ? `${path}idempotency_key` : "Idempotency-Key", () => {
      const first = draft.id === undefined ? undefined : this.#ids.get(`${org.id} ${draft.id}`);
      if (first) {
        if (isSameEvent(first, draft)) return [repeatOf(first)];
        throw new Problem(
          "conflict",
          `\`${path}id\` belongs to an event with another body. Use a new id for a new event.`,
          `${path}id`,
        );
      }
      const fault = this.findFault(draft);
      if (fault === undefined) throw new Unchecked(draft.type);
      if (fault) throw schemaViolation(draft.type, `${path}data`, fault);
      const event = stamp(this.tx, org, draft);
      this.events.push(event);
      if (event.ownId) this.#ids.set(`${org.id} ${event.id}`, event);
      return [{ id: event.id, type: event.type, createdAt: event.createdAt, placements: event.placements }];
    });
  }
}

function isSameEvent(first: WireEvent & { erased?: boolean }, draft: EventDraft): boolean {
  return (
    first.type === draft.type &&
    first.objectType === draft.objectType &&
    first.objectId === draft.objectId &&
    first.apiVersion === (draft.apiVersion ?? first.apiVersion) &&
    (first.erased === true || minify(first.data) === minify(draft.data))
  );
}

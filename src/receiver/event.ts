import { createHash } from "node:crypto";
import { withStandardNames } from "../protocol/cloudevents.js";
import { formatMillis, parseMicros } from "../protocol/time.js";
import type { NewEntry } from "./inbox/types.js";
import { VerificationError } from "./verify/errors.js";

export interface EventObject {
  type: string;
  id: string;
}

export interface ReceivedEvent<Type extends string = string, Data = unknown> {
  id: string;
  /** `untyped` if the body names no type. */
  type: Type;
  created_at: string | null;
  org_id: number | null;
  api_version: string | null;
  /** null for an event that came from the feed, or in a format without one. */
  sequence: number | null;
  object: EventObject | null;
  test: boolean;
  data: Data;
}

/** Tells the receiver about a body that is not one of Inturn's envelopes. */
export type Describe = (body: unknown) => Partial<Pick<ReceivedEvent, "type" | "created_at" | "object">>;

/** An event without its data, and where to find that. */
export interface Facts {
  event: Omit<ReceivedEvent, "data">;
  dataIn: "member" | "whole_body" | "feed";
}

export interface Arrival {
  json: unknown;
  signedId?: string | undefined;
  /** The body is only data, whatever it looks like. */
  raw?: boolean | undefined;
  /** What an unsigned header says. It counts only for a body that has no room to say so itself. */
  markedAsTest?: boolean | undefined;
  describe?: Describe | undefined;
}

export const UNTYPED = "untyped";
export const NO_OBJECT_QUEUE = "";
const ID = /^[^\p{Cc}\p{Cs}]{1,256}$/u;
const COMPACT_MEMBERS = "id,type,timestamp,data";
const LONGEST_QUEUE_NAME = 500;
const UTC_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/;
const FRACTION = /[.,](\d{1,9})\d*/;

const members = (value: unknown) => (typeof value === "object" && value ? value : {}) as Record<string, unknown>;
const text = (value: unknown) => (typeof value === "string" ? value : null);
const integer = (value: unknown) => (Number.isSafeInteger(value) ? (value as number) : null);

function readObject(value: unknown): EventObject | null {
  const type = text(members(value).type);
  const id = text(members(value).id) ?? integer(members(value).id);
  return type === null || id === null ? null : { type, id: String(id) };
}

function findData(envelope: Record<string, unknown>): Facts["dataIn"] {
  if (typeof envelope.type !== "string") return "whole_body";
  if ("data" in envelope) return "member";
  return envelope.payload === "thin" ? "feed" : "whole_body";
}

/** Whether a body is one of Inturn's own, which say if they are tests. A template's may hold the event's id too. */
function isEnvelopeOf(id: string, body: Record<string, unknown>): boolean {
  if (body.id !== id) return false;
  return "test" in body || "sequence" in body || Object.keys(body).join() === COMPACT_MEMBERS;
}

/** Trusts only what is signed: the body, and the standard format's id. */
export function readFacts({ json, signedId, raw, markedAsTest = false, describe }: Arrival): Facts {
  const envelope = raw ? {} : withStandardNames(members(json));
  const id = signedId ?? text(envelope.id);
  if (id === null || !ID.test(id)) {
    throw new VerificationError(
      "invalid_body",
      "The event has no signed id of 1 to 256 printable characters, in `webhook-id` or as the body's `id`.",
    );
  }
  const described = describe?.(json);
  const event = {
    id,
    type: text(described?.type ?? envelope.type) ?? UNTYPED,
    created_at: text(described?.created_at ?? envelope.created_at ?? envelope.timestamp),
    org_id: integer(envelope.org_id),
    api_version: text(envelope.api_version),
    sequence: integer(envelope.sequence),
    object: readObject(described?.object ?? envelope.object),
    // In a body that is not our envelope, `test` is somebody's data, and skipping the event would lose it.
    test: (isEnvelopeOf(id, envelope) ? envelope.test === true : markedAsTest) || envelope.type === "webhook.test",
  };
  return { event, dataIn: findData(envelope) };
}

/** Text that sorts as the times do, whatever their zones, down to the nanosecond. Empty for no readable time. */
function sortableTime(time: string | null): string {
  if (time === null) return "";
  const fraction = (FRACTION.exec(time)?.[1] ?? "").padEnd(9, "0");
  if (UTC_TIME.test(time)) return `${time.slice(0, 19)}.${fraction}`;
  const micros = parseMicros(time.replace(FRACTION, ""));
  return micros === undefined ? "" : `${formatMillis(Math.round(micros / 1000)).slice(0, 19)}.${fraction}`;
}

function queueName({ org_id, object }: Facts["event"]): string {
  if (!object) return NO_OBJECT_QUEUE;
  const name = JSON.stringify([org_id, object.type, object.id]);
  // PostgreSQL cannot index long values.
  return name.length > LONGEST_QUEUE_NAME ? createHash("sha256").update(name).digest("hex") : name;
}

export function toEntry(facts: Facts, body: string): NewEntry {
  const { event } = facts;
  return {
    // A test never passes for the real event of the same id, and never holds up a real object.
    id: event.test ? `test ${event.id}` : event.id,
    queue: event.test ? "test" : queueName(event),
    org: String(event.org_id ?? ""),
    created: sortableTime(event.created_at),
    facts: JSON.stringify(facts),
    body,
  };
}

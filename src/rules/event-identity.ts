import { hash, randomUUID } from "node:crypto";
import { minify } from "../protocol/raw-json.js";
import type { Fault } from "./schema/violation.js";

/** An event as published. Its id, if it brings none, and its time are settled under its org's lock. */
export interface EventDraft {
  orgId: number;
  id: string | undefined;
  type: string;
  apiVersion: string | undefined;
  objectType: string | null;
  objectId: string | null;
  data: string;
  idempotencyKey: string | undefined;
  traceparent?: string | undefined;
  /** What a check of `data` against one version of its type's schema has found. */
  checked?: { version: number; fault: Fault | null } | undefined;
}

const GENERATED_ID = /^evt_([0-9a-f]{14})[0-9a-f]{18}$/;

/** The id starts with the event's time, which is also its key in the store, so finding it needs no index. */
export function newEventId(createdAt: number): string {
  const random = randomUUID();
  return `evt_${createdAt.toString(16).padStart(14, "0")}${random.slice(0, 6)}${random.slice(24)}`;
}

export function timeInEventId(id: string): number | undefined {
  const digits = GENERATED_ID.exec(id)?.[1];
  return digits ? Number.parseInt(digits, 16) : undefined;
}

/** Equal for the same events, through whichever interface and with whatever white space they were published. */
export function fingerprintEvents(drafts: readonly EventDraft[]): string {
  const texts = drafts.map(({ orgId, id, type, apiVersion, objectType, objectId, data }) => {
    return JSON.stringify([orgId, id, type, apiVersion, objectType, objectId]) + minify(data);
  });
  return hash("sha256", texts.join("\n"), "base64url");
}

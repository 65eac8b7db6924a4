import type { BatchItem } from "../protocol/api/events.js";
import { LIMITS } from "../protocol/limits.js";
import { isReservedType } from "../protocol/patterns.js";
import { invalidField, type Problem } from "../protocol/problem.js";
import { sliceData } from "../protocol/raw-json.js";
import { normalizeTraceparent } from "../protocol/traceparent.js";
import type { EventDraft } from "../rules/event-identity.js";
import type { JsonBody } from "./json-body.js";

export const SINGLE_LEVEL = 1;
export const BATCH_LEVEL = 3;

export function requireOwnType(field: string, type: string): void {
  if (isReservedType(type))
    throw invalidField(field, "must not start with `webhook.`, which is kept for Inturn's notices.");
}

export function inexactNumber(field: string): Problem {
  return invalidField(field, "is too large a number to read exactly. Give it as a string.");
}

/** Turns validated events into drafts, as yet without an org. `level` is where they stand in the body. */
export function toDrafts(events: BatchItem[], body: JsonBody, level: number, trace?: string): EventDraft[] {
  const traceparent = normalizeTraceparent(trace);
  let idTexts: (string | undefined)[] | undefined;
  let objectsSeen = 0;

  /** Parsing rounds a large number, so its digits are taken from the text. */
  function digitsOf(id: string | number, field: string): string {
    const at = objectsSeen++;
    if (typeof id === "string" || Number.isSafeInteger(id)) return String(id);
    idTexts ??= sliceData(body.envelope, level + 1, { name: "id" }).map((slice) => slice.text);
    const digits = idTexts[at] ?? "";
    if (/^-?\d+$/.test(digits) && digits.length <= LIMITS.nameLength && Number(digits) === id) return digits;
    throw inexactNumber(field);
  }

  return events.map(({ id, type, api_version, object, data, idempotency_key }, at) => {
    const path = level === SINGLE_LEVEL ? "" : `events[${at}].`;
    requireOwnType(`${path}type`, type);
    return {
      orgId: 0,
      id,
      type,
      apiVersion: api_version,
      objectType: object?.type ?? null,
      objectId: object ? digitsOf(object.id, `${path}object.id`) : null,
      data: body.data[data as number] as string,
      idempotencyKey: idempotency_key,
      traceparent,
    };
  });
}

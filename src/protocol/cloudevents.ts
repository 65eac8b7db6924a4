// CloudEvents 1.0 in its JSON format. What the standard body has beyond the core attributes travels as extensions.
import type { JsonObject } from "./exact-json.js";
import { stringifyWithData } from "./raw-json.js";
import { formatMicros } from "./time.js";
import type { WireEvent } from "./wire-body.js";

export const CLOUDEVENT_TYPE = "application/cloudevents+json; charset=utf-8";
export const CLOUDEVENT_BATCH_TYPE = "application/cloudevents-batch+json; charset=utf-8";

/** The `sequence` extension is text that must sort as the numbers do. */
const SEQUENCE_DIGITS = 16;

export function cloudEventText(
  event: WireEvent,
  about: { org: string; sequence: number; thin: boolean; test: boolean },
): string {
  const attributes = {
    specversion: "1.0",
    id: event.id,
    source: `/orgs/${encodeURIComponent(about.org)}`,
    type: event.type,
    time: formatMicros(event.createdAt),
    subject: event.objectId ?? undefined,
    subjecttype: event.objectType ?? undefined,
    orgid: event.orgId,
    apiversion: event.apiVersion,
    sequence: String(about.sequence).padStart(SEQUENCE_DIGITS, "0"),
    test: about.test || undefined,
  };
  return about.thin
    ? JSON.stringify({ ...attributes, payload: "thin" })
    : stringifyWithData({ ...attributes, datacontenttype: "application/json" }, event.data);
}

/** Gives a CloudEvent's attributes the names that they have in the standard body. Other bodies stay as they are. */
export function withStandardNames(body: JsonObject): JsonObject {
  if (body.specversion !== "1.0") return body;
  const { time, subject, subjecttype, orgid, apiversion, sequence } = body;
  return {
    ...body,
    created_at: time,
    object: { type: subjecttype, id: subject },
    org_id: orgid,
    api_version: apiversion,
    sequence: typeof sequence === "string" ? Number(sequence) : sequence,
  };
}

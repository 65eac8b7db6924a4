import { CLOUDEVENT_BATCH_TYPE, CLOUDEVENT_TYPE, cloudEventText } from "./cloudevents.js";
import { contentTypeOf } from "./template.js";
import { formatMicros } from "./time.js";
import { isBareFormat, type WireSettings } from "./wire-settings.js";

export interface WireEvent {
  id: string;
  type: string;
  /** Microseconds since 1970. */
  createdAt: number;
  orgId: number;
  apiVersion: string;
  objectType: string | null;
  objectId: string | null;
  /** JSON text, which goes into the body untouched. */
  data: string;
  /** The trace that it was published in. It is no part of the body. */
  traceparent?: string | undefined;
}

const quote = JSON.stringify;

function leadingMembers(event: WireEvent): string {
  const identity = `"id":${quote(event.id)},"type":${quote(event.type)},"created_at":"${formatMicros(event.createdAt)}"`;
  return `${identity},"org_id":${event.orgId},"api_version":${quote(event.apiVersion)}`;
}

function objectText({ objectType, objectId }: WireEvent): string {
  return objectType === null ? "null" : `{"type":${quote(objectType)},"id":${quote(objectId)}}`;
}

export function feedEventText(event: WireEvent): string {
  return `{${leadingMembers(event)},"object":${objectText(event)},"data":${event.data}}`;
}

/** A compact test send has a fixed type, as its receivers tell tests apart by that. */
export function sentType({ format }: WireSettings, event: WireEvent, test: boolean): string {
  return test && format === "compact" ? "webhook.test" : event.type;
}

export function contentType({ format, template }: WireSettings, isBatch: boolean): string {
  if (template) return contentTypeOf(template);
  if (format === "cloudevents") return isBatch ? CLOUDEVENT_BATCH_TYPE : CLOUDEVENT_TYPE;
  return "application/json";
}

/** The webhook that a body is for. `org` is its org's uid. */
export interface BodyOptions {
  settings: WireSettings;
  org?: string | undefined;
}

export function bodyText({ settings, org }: BodyOptions, event: WireEvent, sequence: number, test: boolean): string {
  const thin = settings.payload === "thin";
  if (settings.format === "cloudevents")
    return cloudEventText(event, { org: org ?? String(event.orgId), sequence, thin, test });
  if (settings.format === "standard") {
    const payload = thin ? '"thin"' : `"full","data":${event.data}`;
    return `{${leadingMembers(event)},"sequence":${sequence},"object":${objectText(event)},"payload":${payload},"test":${test}}`;
  }
  const data = thin ? "{}" : event.data;
  if (isBareFormat(settings.format)) return data;
  const identity = `"id":${quote(event.id)},"type":${quote(sentType(settings, event, test))}`;
  return `{${identity},"timestamp":"${formatMicros(event.createdAt)}","data":${data}${test ? ',"test":true' : ""}}`;
}

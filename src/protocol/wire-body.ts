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

export function bodyText(settings: WireSettings, event: WireEvent, sequence: number, test: boolean): string {
  const thin = settings.payload === "thin";
  if (settings.format === "standard") {
    const payload = thin ? '"thin"' : `"full","data":${event.data}`;
    return `{${leadingMembers(event)},"sequence":${sequence},"object":${objectText(event)},"payload":${payload},"test":${test}}`;
  }
  const data = thin ? "{}" : event.data;
  if (isBareFormat(settings.format)) return data;
  const identity = `"id":${quote(event.id)},"type":${quote(sentType(settings, event, test))}`;
  return `{${identity},"timestamp":"${formatMicros(event.createdAt)}","data":${data}${test ? ',"test":true' : ""}}`;
}

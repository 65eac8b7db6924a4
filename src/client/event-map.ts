import type { BatchItem, EventInput, FeedEvent } from "../protocol/api/events.js";
import type { JsonText } from "./json-text.js";

/** An event map gives the type of `data` for each event type. This one allows anything. */
export type AnyEvents = Record<string, unknown>;

type TypeOf<Events> = keyof Events & string;

type Sent<Events, Fields> = {
  [T in TypeOf<Events>]: Omit<Fields, "type" | "data"> & { type: T; data: Events[T] | JsonText };
}[TypeOf<Events>];

export type EventToPublish<Events = AnyEvents> = Sent<Events, EventInput>;
export type BatchEvent<Events = AnyEvents> = Sent<Events, BatchItem>;

export interface DataText {
  /** `data` as it was published, before parsing rounded its numbers. */
  data_text: string;
}

/** An event of the feed. Checking its `type` narrows its `data`. */
export type EventOf<Events = AnyEvents> = {
  [T in TypeOf<Events>]: Omit<FeedEvent, "type" | "data"> & DataText & { type: T; data: Events[T] };
}[TypeOf<Events>];

import { sliceData, stringifyWithData } from "../../protocol/raw-json.js";
import type { Facts } from "../event.js";
import type { Feed } from "../feed/feed.js";

export interface Content {
  data: unknown;
  rawBody: string;
  rawData(): string | undefined;
}

const isEmptyObject = (value: unknown) => JSON.stringify(value) === "{}";

/** In the compact and raw formats, a thin delivery differs from a full one only by its empty data. */
function mayBeThin(dataIn: Facts["dataIn"], body: { timestamp?: unknown; data?: unknown }): boolean {
  if (dataIn === "whole_body") return isEmptyObject(body);
  return dataIn === "feed" || (body.timestamp !== undefined && isEmptyObject(body.data));
}

/** Reads an event's data from its body, or for a thin event from the feed. */
export async function readContent({ event, dataIn }: Facts, body: string, feed: Feed | undefined): Promise<Content> {
  const parsed = JSON.parse(body);
  if (feed && !event.test && mayBeThin(dataIn, parsed)) {
    const rawData = await feed.readData(event.id);
    const rawBody = dataIn === "whole_body" ? rawData : stringifyWithData({ ...parsed, data: undefined }, rawData);
    return { data: JSON.parse(rawData), rawBody, rawData: () => rawData };
  }
  if (dataIn === "whole_body") return { data: parsed, rawBody: body, rawData: () => body };
  return { data: parsed.data, rawBody: body, rawData: () => sliceData(body, 1)[0]?.text };
}

import { crc32 } from "node:zlib";
import type { Row } from "../core/tables.js";

// One index serves every filter of the feed: an event is listed under a key for its type, for each prefix of that,
// and for its object. Keys are short hashes, so readers check what they find against the event itself.

const INDEXED_PREFIX_WORDS = 3;

function hashKey(kind: string, value: string): number {
  return crc32(kind + value) | 0;
}

const typeKey = (type: string) => hashKey("t", type);
export const objectTypeKey = (type: string) => hashKey("o", type);
export const objectIdKey = (id: string) => hashKey("i", id);

function prefixKey(words: string[]): number {
  return hashKey("p", words.slice(0, INDEXED_PREFIX_WORDS).join("."));
}

/** The key under which every event that matches a pattern, other than `*`, is listed. */
export function patternKey(pattern: string): number {
  return pattern.endsWith(".*") ? prefixKey(pattern.split(".").slice(0, -1)) : typeKey(pattern);
}

type Indexed = Pick<Row<"events">, "org_id" | "created_at" | "type" | "object_type" | "object_id">;

export function indexRows(events: readonly Indexed[]): Row<"event_index">[] {
  const rows: Row<"event_index">[] = [];
  for (const { org_id, created_at, type, object_type, object_id } of events) {
    const words = type.split(".");
    const indexKeys = new Set([typeKey(type)]);
    for (let count = Math.min(words.length - 1, INDEXED_PREFIX_WORDS); count > 0; count--) {
      indexKeys.add(prefixKey(words.slice(0, count)));
    }
    if (object_type !== null) indexKeys.add(objectTypeKey(object_type));
    if (object_id !== null) indexKeys.add(objectIdKey(object_id));
    for (const indexKey of indexKeys) rows.push({ index_key: indexKey, org_id, created_at });
  }
  return rows;
}

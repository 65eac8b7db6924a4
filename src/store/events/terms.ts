import { crc32 } from "node:zlib";
import type { Row } from "../tables.js";

// One index serves every filter of the feed: an event is listed under a term for its type, for each prefix of that,
// and for its object. Terms are short hashes, so readers check what they find against the event itself.

const INDEXED_PREFIX_WORDS = 3;

function term(kind: string, value: string): number {
  return crc32(kind + value) | 0;
}

export const typeTerm = (type: string) => term("t", type);
export const objectTypeTerm = (type: string) => term("o", type);
export const objectIdTerm = (id: string) => term("i", id);

function prefixTerm(words: string[]): number {
  return term("p", words.slice(0, INDEXED_PREFIX_WORDS).join("."));
}

/** The term under which every event that matches a pattern, other than `*`, is listed. */
export function patternTerm(pattern: string): number {
  return pattern.endsWith(".*") ? prefixTerm(pattern.split(".").slice(0, -1)) : typeTerm(pattern);
}

type Indexed = Pick<Row<"events">, "org_id" | "created_at" | "type" | "object_type" | "object_id">;

export function termRows(events: readonly Indexed[]): Row<"event_terms">[] {
  const rows: Row<"event_terms">[] = [];
  for (const { org_id, created_at, type, object_type, object_id } of events) {
    const words = type.split(".");
    const terms = new Set([typeTerm(type)]);
    for (let count = Math.min(words.length - 1, INDEXED_PREFIX_WORDS); count > 0; count--) {
      terms.add(prefixTerm(words.slice(0, count)));
    }
    if (object_type !== null) terms.add(objectTypeTerm(object_type));
    if (object_id !== null) terms.add(objectIdTerm(object_id));
    for (const term of terms) rows.push({ term, org_id, created_at });
  }
  return rows;
}

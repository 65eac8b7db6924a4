import type { Page } from "../../protocol/api/common.js";
import { invalidField } from "../../protocol/problem.js";

export const DEFAULT_PAGE_SIZE = 50;

export interface PageQuery {
  cursor?: string | undefined;
  limit?: number | undefined;
}

type Kinds<Shape> = { [K in keyof Shape]: Shape[K] extends "number" ? number : string };

/** `list` names the list that the cursor is for, so that one from another list is refused and not misread. */
export function encodeCursor(list: string, ...place: (string | number)[]): string {
  return Buffer.from(JSON.stringify([list, ...place])).toString("base64url");
}

function fits(value: unknown, kind: "number" | "string"): boolean {
  return kind === "number"
    ? Number.isSafeInteger(value) && Number(value) >= 0
    : typeof value === "string" && /^[!-~]*$/.test(value);
}

export function decodeCursor<const Shape extends ("number" | "string")[]>(
  cursor: string,
  list: string,
  ...shape: Shape
): Kinds<Shape> {
  try {
    const [name, ...place] = JSON.parse(Buffer.from(cursor, "base64url").toString());
    if (name === list && place.length === shape.length && shape.every((kind, at) => fits(place[at], kind)))
      return place;
  } catch {
    // Refused below, like any other cursor that is not ours.
  }
  throw invalidField(
    "cursor",
    "is not one that this list gave out. Pass `next_cursor` unchanged, for the same org and order.",
  );
}

/** Pages a list that is ordered by an integer id. */
export function pageById(list: string, { cursor, limit = DEFAULT_PAGE_SIZE }: PageQuery) {
  const last = cursor === undefined ? undefined : decodeCursor(cursor, list, "number")[0];
  return {
    after: last ?? 0,
    before: last ?? Number.MAX_SAFE_INTEGER,
    /** One more than the page holds, to learn whether there are more. */
    fetch: limit + 1,
    of<Found extends { id: number }, Item>(rows: Found[], show: (row: Found) => Item, most = limit): Page<Item> {
      const shown = rows.slice(0, Math.min(limit, most));
      const last = rows.length > shown.length ? shown.at(-1) : undefined;
      return { data: shown.map(show), next_cursor: last ? encodeCursor(list, last.id) : null, has_more: !!last };
    },
  };
}

/** How many of the leading items fit in so many bytes: at least one, so that a reader always gets on. */
export function countFitting<Item>(items: readonly Item[], maxBytes: number, size: (item: Item) => number): number {
  let bytes = 0;
  const firstOver = items.findIndex((item) => {
    bytes += size(item);
    return bytes > maxBytes;
  });
  return firstOver === -1 ? items.length : Math.max(firstOver, 1);
}

export function takeFitting<Item>(items: readonly Item[], maxBytes: number, size: (item: Item) => number): Item[] {
  return items.slice(0, countFitting(items, maxBytes, size));
}

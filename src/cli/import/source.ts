import type { CatalogEntry } from "../../client/index.js";

/** Where something stands in what is imported. */
export interface Origin {
  /** Counted from 1. With a `place`, it only gives the order. */
  line: number;
  /** What to call it where there are no lines, such as `Item 3`. */
  place?: string | undefined;
}

export interface SourceRow extends Origin {
  value: Record<string, unknown>;
}

export interface Remark extends Origin {
  problem: string;
}

export interface EventTypeEntry extends Origin {
  name: string;
  fields: Pick<CatalogEntry, "description" | "deprecated"> & Partial<Pick<CatalogEntry, "schema">>;
}

/** What a file or another sender holds, before any of it is checked. */
export interface Source {
  rows: SourceRow[];
  /** Rows that could not be read. */
  problems: Remark[];
  /** What has no counterpart in Inturn. */
  notCarriedOver?: Remark[];
  eventTypes?: EventTypeEntry[];
}

export const placeOf = ({ line, place }: Origin) => place ?? `Line ${line}`;

export const remark = ({ line, place }: Origin, problem: string): Remark => ({ line, place, problem });

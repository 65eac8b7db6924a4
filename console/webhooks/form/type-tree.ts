import type { CatalogEntry } from "../../../src/client/index.js";
import { NOTICE_DESCRIPTIONS } from "../../../src/protocol/notices.js";
import { isReservedType, matchesPattern } from "../../../src/protocol/patterns.js";

/** A type, or a group of types whose `pattern` ends in `*`. */
export interface TypeNode {
  pattern: string;
  description?: string | null;
  deprecated?: boolean;
  children: TypeNode[];
}

/** Whether a subscription to `wider` takes in all of `pattern`, and more. */
export function covers(wider: string, pattern: string): boolean {
  return wider !== pattern && matchesPattern(wider, pattern);
}

/**
 * Its roots are `*`, and `webhook.*` for the notices that `*` leaves out. A deprecated type is in it only if it is
 * among those `subscribed` to already.
 */
export function typeTree(catalog: CatalogEntry[], subscribed: string[] = []): TypeNode[] {
  const everything: TypeNode = { pattern: "*", children: [] };
  const groups = new Map([["*", everything]]);

  function groupOf(words: string[]): TypeNode {
    const pattern = [...words, "*"].join(".");
    let group = groups.get(pattern);
    if (!group) {
      group = { pattern, children: [] };
      groups.set(pattern, group);
      groupOf(words.slice(0, -1)).children.push(group);
    }
    return group;
  }

  for (const { name, description, deprecated } of catalog) {
    if (isReservedType(name) || (deprecated && !subscribed.includes(name))) continue;
    groupOf(name.split(".").slice(0, -1)).children.push({ pattern: name, description, deprecated, children: [] });
  }
  // The catalog has a notice only once it has been sent, which is too late to subscribe to it.
  const notices = Object.entries(NOTICE_DESCRIPTIONS).map(([pattern, description]) => ({
    pattern,
    description,
    children: [],
  }));
  return [everything, { pattern: "webhook.*", children: notices }];
}

import type { TSchema } from "@sinclair/typebox";
import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import type { Org } from "../protocol/api/orgs.js";
import { invalidField } from "../protocol/problem.js";
import { parseMicros } from "../protocol/time.js";
import { explainSchemaError } from "../rules/schema-errors.js";

const OPTIONS = { strict: false, verbose: true, validateSchema: false, meta: false } as const;
const forBodies = new Ajv(OPTIONS);
/** In a URL everything is a string, and a list may have one item. */
const forUrls = new Ajv({ ...OPTIONS, coerceTypes: "array" });

/** Neither database stores these faithfully in text. */
const UNSTORABLE = /[\0\p{Surrogate}]/u;

/** Members that are kept as JSON, where such characters are escaped. */
const KEPT_AS_JSON = new Set(["schema", "example", "filter"]);

/** The path, innermost step first, to a string that cannot be stored. */
function findUnstorable(value: unknown): string[] | undefined {
  if (typeof value === "string") return UNSTORABLE.test(value) ? [] : undefined;
  if (typeof value !== "object") return undefined;
  for (const key in value) {
    const path = KEPT_AS_JSON.has(key) ? undefined : findUnstorable(value[key as keyof typeof value]);
    if (path) return [...path, Array.isArray(value) ? `[${key}]` : `.${key}`];
  }
  return undefined;
}

/** Gives a function that throws a Problem naming the first bad field. The schema is compiled at its first use. */
export function createValidator(schema: TSchema, source: "body" | "url"): (value: unknown) => void {
  let validate: ValidateFunction | undefined;
  return (value) => {
    validate ??= (source === "body" ? forBodies : forUrls).compile(schema);
    if (!validate(value)) {
      const { field, reason } = explainSchemaError(validate.errors?.[0] as ErrorObject);
      throw invalidField(field, reason);
    }
    const path = findUnstorable(value);
    if (path)
      throw invalidField(path.reverse().join("").slice(1), "holds a NUL or half of a surrogate pair. Remove it.");
  };
}

/** Reads a time that a caller gave as microseconds, within the range that the store can compare exactly. */
export function readInstant(field: string, text: string): number;
export function readInstant(field: string, text: string | undefined): number | undefined;
export function readInstant(field: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const micros = parseMicros(text);
  if (micros === undefined)
    throw invalidField(field, "must be a date like 2026-10-20, or a time with its zone like 2026-10-20T08:00:00Z.");
  return Math.min(Math.max(micros, 0), Number.MAX_SAFE_INTEGER - 1);
}

/** Reads `since` and `until` as microseconds. Without them the period has no start or no end. */
export function readPeriod(given: { since?: string; until?: string }): { since: number; until: number } {
  const since = readInstant("since", given.since) ?? 0;
  const until = readInstant("until", given.until) ?? Number.MAX_SAFE_INTEGER - 1;
  if (until < since) throw invalidField("until", "is before `since`.");
  return { since, until };
}

/** A webhook's id or uid names it only within its org. */
export function requireOrgOfWebhook(org: Org | undefined, query: { webhook_id?: string }): void {
  if (!org && query.webhook_id !== undefined)
    throw invalidField("webhook_id", "cannot go with `all_orgs`. Name the webhook's org instead.");
}

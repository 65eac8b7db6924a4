import { type SchemaOptions, type Static, type TProperties, type TSchema, Type } from "@sinclair/typebox";
import { LIMITS } from "../limits.js";
import { PATTERN_SYNTAX, TYPE_SYNTAX } from "../patterns.js";
import { PROBLEM_CODES } from "../problem.js";

/** An object that refuses unknown fields, so that a typo never passes. */
export const Exact = <P extends TProperties>(properties: P, options: SchemaOptions = {}) =>
  Type.Object(properties, { additionalProperties: false, ...options });

export const OneOf = <const V extends string>(values: readonly V[], options: SchemaOptions = {}) =>
  Type.Unsafe<V>({ type: "string", enum: values, ...options });

/** Written as a list of types rather than `anyOf`, which gives clearer validation errors. */
export const Nullable = <S extends TSchema>(schema: S, options: SchemaOptions = {}) =>
  Type.Unsafe<Static<S> | null>({
    ...schema,
    type: [schema.type, "null"].flat(),
    ...(schema.enum && { enum: [...schema.enum, null] }),
    ...options,
  });

/** `patternHint` finishes the sentence "must be …" when the pattern fails. */
export const Matching = (pattern: string, patternHint: string, options: SchemaOptions = {}) =>
  Type.String({ pattern, "x-pattern-hint": patternHint, maxLength: LIMITS.nameLength, ...options });

export const Name = (options: SchemaOptions = {}) =>
  Type.String({ minLength: 1, maxLength: LIMITS.nameLength, ...options });

export const Time = Type.String({ format: "date-time" });
export const Instant = (description: string) =>
  Type.String({ maxLength: 64, description: `${description} A date, or an RFC 3339 time with its zone.` });
export const Count = Type.Integer({ minimum: 0 });
export const IntegerId = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
export const EventType = Matching(
  TYPE_SYNTAX,
  "dot-separated words of letters, digits, _, -, / and :, like card.verified",
);
export const Pattern = Matching(PATTERN_SYNTAX, "a type like card.verified, a prefix like card.*, or *");
export const Uid = Matching("^[!-~]([ -~]*[!-~])?$", "printable ASCII with no space at either end, to fit in a header");
export const Warnings = Type.Array(Type.String());
export const Actor = Exact({ key_id: Nullable(Type.String()), name: Type.String() });
export const IdParams = Exact({ id: Name() });

export const pageQuery = {
  cursor: Type.Optional(Type.String({ maxLength: 1024, description: "The `next_cursor` of the page before." })),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: LIMITS.pageItems, description: "By default 50." })),
};

export const allOrgsQuery = {
  all_orgs: Type.Optional(Type.Boolean({ description: "For operators: look across every org." })),
};

export const Page = <S extends TSchema>(item: S) =>
  Exact({ data: Type.Array(item), next_cursor: Nullable(Type.String()), has_more: Type.Boolean() });

export interface Page<Item> {
  data: Item[];
  next_cursor: string | null;
  has_more: boolean;
}

export const ProblemBody = Exact(
  {
    type: Type.String(),
    title: Type.String(),
    status: Type.Integer(),
    code: OneOf(PROBLEM_CODES, { description: "Stable: branch on this." }),
    detail: Type.String({ description: "The cause and the remedy, for people." }),
    field: Type.Optional(Type.String({ description: "The field at fault, such as `events[3].type`." })),
  },
  { title: "Problem" },
);
export type ProblemBody = Static<typeof ProblemBody>;

export const Job = Exact(
  {
    id: Type.String(),
    kind: OneOf([
      "replay",
      "backfill",
      "recovery",
      "skip_backlog",
      "retry_now",
      "erasure",
      "delete_webhook",
      "delete_org",
    ]),
    status: OneOf(["running", "done", "failed"]),
    processed: Type.Integer({ description: "How many deliveries (for an erasure, events) it has changed so far." }),
    progress: Type.Number({ minimum: 0, maximum: 1, description: "An estimate of the share that is done." }),
    created_at: Time,
    finished_at: Nullable(Time),
  },
  { title: "Job" },
);
export type Job = Static<typeof Job>;

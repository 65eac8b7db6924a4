import type { Static, TObject, TSchema } from "@sinclair/typebox";
import type { Access } from "../access.js";

/** One call of the API. Routing, validation, the OpenAPI document and the client's types all come from these. */
export interface Operation {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  summary: string;
  description?: string;
  access: Access | "public";
  /**
   * How the call uses `Inturn-Org`. `one`: it acts on one org. `one-or-all`: the same, unless an operator passes
   * `all_orgs=true`. `optional`: naming an org narrows it. `none`: it is about no org, or names it in the path.
   */
  org: "one" | "one-or-all" | "optional" | "none";
  /** It reads or changes what attempts write, so the attempts that have been made are recorded first. */
  followsAttempts?: true;
  /** Its answer quotes stored responses, so an erasure forgets the copy that is kept for `Idempotency-Key`. */
  quotesResponses?: true;
  /** Its body is one event, or a list of them. The store checks their orgs, so a remembered org will do. */
  publishes?: "event" | "batch";
  /** The largest body, where that is not about the size of one event. */
  bodyBytes?: number;
  params?: TObject;
  query?: TObject;
  body?: TObject;
  status: 200 | 201 | 202 | 204;
  response?: TSchema;
}

type Part<O, K extends string> = O extends Record<K, infer S extends TSchema> ? Static<S> : undefined;

export type ParamsOf<O> = Part<O, "params">;
export type QueryOf<O> = Part<O, "query">;
export type BodyOf<O> = Part<O, "body">;
export type ResponseOf<O> = Part<O, "response">;

import type { Page } from "../protocol/api/common.js";
import type { CatalogEntry as ParsedEntry } from "../protocol/api/event-types.js";
import { sliceDeclarations } from "../protocol/declaration.js";
import { JsonText } from "./json-text.js";
import { listing } from "./listing.js";
import type { Body, Call, CallOptions, Query } from "./transport.js";

export interface CatalogEntry extends ParsedEntry {
  /** `schema` and `example` as they were declared, before parsing rounded their numbers. */
  schema_text: string | null;
  example_text: string | null;
}

/** `schema` and `example` may be `jsonText`. */
export type TypeDeclaration = Omit<Body<"declareEventType">, "schema"> & { schema?: ParsedEntry["schema"] | JsonText };

function stringifyDeclaration(declaration: object): string {
  const members = Object.entries(declaration)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${JSON.stringify(name)}:${value instanceof JsonText ? value : JSON.stringify(value)}`);
  return `{${members}}`;
}

function withTexts(entries: ParsedEntry[], json: string, level: number): CatalogEntry[] {
  return sliceDeclarations(json, level).map(({ schema, example }, at) => ({
    ...(entries[at] as ParsedEntry),
    schema_text: schema,
    example_text: example,
  }));
}

const parseEntry = (text: string) => withTexts([JSON.parse(text)], text, 1)[0];

function parsePage(text: string): Page<CatalogEntry> {
  const page: Page<ParsedEntry> = JSON.parse(text);
  return { ...page, data: withTexts(page.data, text, 3) };
}

export function catalogCalls(call: Call) {
  return {
    eventTypes: {
      list: (query: Query<"listEventTypes"> = {}, options?: CallOptions) =>
        listing(
          query,
          (page) => call("listEventTypes", { query: page, parse: parsePage }, options) as Promise<Page<CatalogEntry>>,
        ),
      async declare(name: string, declaration: TypeDeclaration = {}, options?: CallOptions) {
        const parts = { params: { name }, body: stringifyDeclaration(declaration), parse: parseEntry };
        return (await call("declareEventType", parts, options)) as CatalogEntry;
      },
      /** Declares all or none. Types that it does not name stay as they are. */
      declareAll: async (types: readonly (TypeDeclaration & { name: string })[], options?: CallOptions) =>
        call("declareEventTypes", { body: `{"types":[${types.map(stringifyDeclaration)}]}` }, options),
      /** Removes a type from every catalog. Its events remain. */
      delete: (name: string, options?: CallOptions) => call("deleteEventType", { params: { name } }, options),
    },
  };
}

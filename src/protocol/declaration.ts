import { minify, sliceData } from "./raw-json.js";

/** An event type as declared. `schema` and `example` are JSON text, so that their numbers keep their digits. */
export interface Declaration {
  name: string;
  description: string | null;
  deprecated: boolean;
  schema: string | null;
  example: string | null;
}

export function declarationText({ schema, example, ...fields }: Omit<Declaration, "name"> & { name?: string }): string {
  return `${JSON.stringify(fields).slice(0, -1)},"schema":${schema},"example":${example}}`;
}

/** The texts of `schema` and `example` in each object at a level of a JSON document, counted as `sliceData` does. */
export function sliceDeclarations(json: string, level: number): Pick<Declaration, "schema" | "example">[] {
  const textsOf = (name: string) =>
    sliceData(json, level, { name }).map(({ text = "null" }) => (text === "null" ? null : minify(text)));
  const examples = textsOf("example");
  return textsOf("schema").map((schema, at) => ({ schema, example: examples[at] ?? null }));
}

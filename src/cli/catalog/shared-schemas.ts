import type { CatalogEntry } from "../../client/index.js";
import { isJsonObject, type JsonObject, parseExact } from "../../protocol/exact-json.js";
import { REFERENCES, type Schema, SchemaDocument } from "../../protocol/schema-document.js";

/** Converts one schema. `refer` gives the name that the target of a schema's reference has, if it has a reference. */
export type Convert<Result> = (
  schema: Schema,
  context: { draft: number; refer(schema: JsonObject): string | undefined },
) => Result;

function pascalCase(words: string): string {
  const name = words.replace(/[^A-Za-z0-9]+(.?)|^(.)/g, (_, first = "", start = "") => (first + start).toUpperCase());
  return name.replace(/[^A-Za-z0-9]/g, "").replace(/^(?![A-Z])/, "Type");
}

/** The schemas of a whole catalog, and the parts that they refer to, in one namespace. */
export class SharedSchemas<Result> {
  readonly byName = new Map<string, Result | undefined>();
  readonly #convert: Convert<Result>;

  constructor(convert: Convert<Result>) {
    this.#convert = convert;
  }

  /** Gives the name of the schema of a type's `data`. Every name ends in `Data` or a number, so none is a keyword. */
  add({ name: type, schema_text }: CatalogEntry): string {
    const document = new SchemaDocument(parseExact(schema_text ?? "true") as Schema);
    const names = new Map<Schema, string>();
    const nameOf = (schema: Schema): string => {
      const last = isJsonObject(schema) ? document.places.get(schema)?.path.at(-1) : undefined;
      if (!names.has(schema)) names.set(schema, this.#reserve(`${pascalCase(`${type} ${last ?? ""}`)}Data`));
      return names.get(schema) as string;
    };
    const refer = (schema: JsonObject) => {
      const target = REFERENCES.map((keyword) => document.target(schema, keyword)).find((each) => each !== undefined);
      return target === undefined ? undefined : nameOf(target);
    };
    const rootName = nameOf(document.root);
    // Converting one may name others, which this loop then meets.
    for (const [schema, name] of names) this.byName.set(name, this.#convert(schema, { draft: document.draft, refer }));
    return rootName;
  }

  #reserve(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.byName.has(name); count++) name = wanted + count;
    this.byName.set(name, undefined);
    return name;
  }
}

import { parseExact } from "../protocol/exact-json.js";
import { Problem } from "../protocol/problem.js";
import { type Schema, SchemaDocument } from "../protocol/schema-document.js";
import { Validator } from "./schema/validator.js";
import { explain, type Fault } from "./schema/violation.js";
import { findSchemaMistake } from "./schema/well-formed.js";

export type { Fault };

/** A declared schema, ready for use. Its methods have no bound on their time, so callers must set one. */
export class EventSchema {
  readonly #validator: Validator;

  constructor(text: string) {
    this.#validator = new Validator(new SchemaDocument(parseExact(text) as Schema));
  }

  /** What is wrong with the schema itself, if anything. */
  findMistake(): Fault | null {
    const mistake = findSchemaMistake(this.#validator.document);
    return mistake ? { path: "", reason: `is not valid JSON Schema: ${mistake}.` } : null;
  }

  /** What is wrong with `data`, given as JSON text, if anything. */
  findFault(data: string): Fault | null {
    try {
      const violation = this.#validator.validate(parseExact(data));
      return violation ? explain(violation) : null;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      return { path: "", reason: "cannot be checked, since its schema's references lead too deep." };
    }
  }
}

/** `root` is what the caller knows the data as. */
export function schemaViolation(type: string, root: string, { path, reason }: Fault): Problem {
  return new Problem(
    "schema_violation",
    `\`${root}${path}\` ${reason} See the schema declared for ${type}.`,
    root + path,
  );
}

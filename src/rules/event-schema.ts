import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { invalidField, Problem } from "../protocol/problem.js";
import { explainSchemaError } from "./schema-errors.js";

const ANY_KINDS = [null, true, 0, "", [], {}];

/** Throws a Problem unless `data`, given as JSON text, fits. `field` is what the caller knows it as. */
export type DataCheck = (data: string, field: string) => void;

export function compileEventSchema(type: string, schema: object | boolean): DataCheck {
  // One Ajv for each schema, so that equal `$id`s in two types do not clash.
  const ajv = new Ajv2020({ strict: false, logger: false, verbose: true, ownProperties: true, multipleOfPrecision: 9 });
  formats.default(ajv);
  try {
    if (typeof schema === "object" && "$async" in schema) throw new Error("$async is not supported");
    const validate = ajv.compile(schema);
    // A schema that refers to itself with no step into the data compiles, and then overflows the stack.
    for (const value of ANY_KINDS) validate(value);
    return (data, root) => {
      const error = validate(JSON.parse(data)) ? undefined : validate.errors?.at(-1);
      if (!error) return;
      const { field, reason } = explainSchemaError(error, root);
      throw new Problem("schema_violation", `\`${field}\` ${reason} See the schema declared for ${type}.`, field);
    };
  } catch (error) {
    const reason = error instanceof RangeError ? "it refers to itself without end" : (error as Error).message;
    throw invalidField("schema", `is not valid JSON Schema 2020-12: ${reason}.`);
  }
}

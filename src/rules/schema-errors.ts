import type { ErrorObject } from "ajv";

function complaint({ keyword, params, message, parentSchema }: ErrorObject): string {
  if (keyword === "required") return "is required.";
  if (keyword === "additionalProperties" || keyword === "unevaluatedProperties") {
    const known = Object.keys(parentSchema?.properties ?? {});
    return `is not known. ${known.length > 0 ? `Use only: ${known.join(", ")}.` : "Leave it out."}`;
  }
  if (keyword === "enum") return `must be one of: ${params.allowedValues.map(String).join(", ")}.`;
  if (keyword === "type") return `must be of type ${[params.type].flat().join(" or ")}.`;
  const hint = keyword === "pattern" && parentSchema?.["x-pattern-hint"];
  return hint ? `must be ${hint}.` : `${message?.replace("NOT", "not")}.`;
}

/** Puts one of Ajv's errors as the field at fault, such as `events[3].type`, and what is wrong with it. */
export function explainSchemaError(error: ErrorObject, root = ""): { field: string; reason: string } {
  const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
  const steps = error.instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const last: string | undefined = missingProperty ?? additionalProperty ?? unevaluatedProperty;
  if (last !== undefined) steps.push(last.slice(0, 100));
  const field = steps.reduce(
    (path, step) => (/^\d+$/.test(step) ? `${path}[${step}]` : path ? `${path}.${step}` : step),
    root,
  );
  return { field: field || "body", reason: complaint(error) };
}

import { Group, Stack } from "@mantine/core";
import { formatCount } from "../ui/format.js";
import { Prose } from "../ui/prose.js";
import { CodeList } from "../ui/tag.js";
import type { Schema } from "./document.js";

export interface Field {
  name: string;
  schema: Schema;
  required?: boolean | undefined;
}

function typeName(schema: Schema): string {
  const variants = schema.anyOf ?? schema.oneOf;
  if (variants) return variants.map(typeName).join(" or ");
  const named = (type: string) => (type === "array" && schema.items ? `list of ${typeName(schema.items)}` : type);
  return [schema.type ?? "any JSON"]
    .flat()
    .map((type) => (type === "string" && schema.format === "date-time" ? "time" : named(type)))
    .join(" or ");
}

function limits({ minimum, maximum, maxLength, maxItems }: Schema): string | undefined {
  if (maxItems) return `up to ${formatCount(maxItems)} items`;
  if (maxLength) return `up to ${formatCount(maxLength)} characters`;
  return maximum && maximum < 2 ** 32 ? `${minimum ?? 0} to ${formatCount(maximum)}` : undefined;
}

/** The fields of an object, or of each object in a list. */
export function fieldsOf(schema: Schema | undefined, marksRequired: boolean): Field[] {
  const object = schema?.items ?? (schema?.anyOf ?? schema?.oneOf)?.find((variant) => variant.properties) ?? schema;
  return Object.entries(object?.properties ?? {}).map(([name, child]) => ({
    name,
    schema: child,
    required: marksRequired && object?.required?.includes(name),
  }));
}

export function Fields({ fields, marksRequired = true }: { fields: Field[]; marksRequired?: boolean }) {
  return (
    <ul className="list">
      {fields.map(({ name, schema, required }) => {
        const children = fieldsOf(schema, marksRequired);
        const { enum: choices, "x-pattern-hint": hint } = schema.items ?? schema;
        return (
          <Stack key={name} component="li" gap={4}>
            <Group gap="0 0.5rem" align="baseline">
              <code>
                <strong>{name}</strong>
              </code>
              <span className="muted small">{[typeName(schema), limits(schema)].filter(Boolean).join(", ")}</span>
              {required && (
                <span className="toned small" data-tone="warn">
                  required
                </span>
              )}
            </Group>
            {(schema.description || hint) && (
              <p className="small">
                <Prose>{schema.description ?? ""}</Prose> {hint && `Must be ${hint}.`}
              </p>
            )}
            {choices && <CodeList items={choices.map(String)} />}
            {children.length > 0 && (
              <details>
                <summary className="muted small">Fields of {name}</summary>
                <div className="panel">
                  <Fields fields={children} marksRequired={marksRequired} />
                </div>
              </details>
            )}
          </Stack>
        );
      })}
    </ul>
  );
}

import { useMemo } from "react";
import { type SchemaField, schemaFields } from "../../src/protocol/schema-fields.js";
import { Breakable } from "../ui/breakable.js";
import { Markdown } from "./markdown.js";

function FieldRow({ path, type, required, description, rules }: SchemaField) {
  return (
    <tr>
      <td>
        <code>
          <Breakable>{path}</Breakable>
        </code>
      </td>
      <td>
        {type}
        {required && <div className="muted small">required</div>}
      </td>
      <td>
        {description && <Markdown>{description}</Markdown>}
        {rules.length > 0 && <div className="muted small">{rules.join("; ")}</div>}
      </td>
    </tr>
  );
}

export function FieldTable({ schema }: { schema: string }) {
  const { fields, complete } = useMemo(() => schemaFields(schema), [schema]);
  return (
    <table className="rows fields" aria-label="Fields">
      {!complete && <caption className="muted small">The schema has more fields than are listed here.</caption>}
      <thead>
        <tr>
          <th>Field</th>
          <th>Type</th>
          <th>Description</th>
        </tr>
      </thead>
      <tbody>
        {fields.map((field) => (
          <FieldRow key={field.path} {...field} />
        ))}
      </tbody>
    </table>
  );
}

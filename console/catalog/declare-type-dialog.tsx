import { TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import type { CatalogEntry } from "../../src/client/index.js";
import { useAction } from "../data/queries.js";
import { useCatalog } from "../data/reads.js";
import { CodeInput } from "../ui/code-input.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { formatOptionalJson, optionalJsonError, parseOptionalJson } from "../ui/json-text.js";

export function DeclareTypeDialog({ entry, onClose }: Closable & { entry?: CatalogEntry }) {
  const catalog = useCatalog().data ?? [];
  const form = useForm({
    initialValues: {
      name: entry?.name ?? "",
      description: entry?.description ?? "",
      schema: formatOptionalJson(entry?.schema),
      example: formatOptionalJson(entry?.example),
    },
    validate: {
      name: (name) =>
        !entry && catalog.some((known) => known.name === name.trim())
          ? "This type is in the catalog already. Open it there to edit it."
          : null,
      schema: optionalJsonError,
      example: optionalJsonError,
    },
  });
  const { name, description, schema, example } = form.values;
  const save = useAction(
    (api) =>
      api.eventTypes.declare(name.trim(), {
        description: description.trim() || null,
        schema: parseOptionalJson<CatalogEntry["schema"]>(schema),
        example: parseOptionalJson(example),
      }),
    { done: "Type saved.", onSuccess: onClose },
  );
  return (
    <FormDialog
      title={entry ? `Edit ${entry.name}` : "Declare an event type"}
      submitLabel="Save type"
      wide
      action={save}
      validate={form.validate}
      onClose={onClose}
    >
      {!entry && (
        <TextInput label="Name" placeholder="invoice.paid" required data-autofocus {...form.getInputProps("name")} />
      )}
      <TextInput
        label="Description"
        description="Every org sees declared types."
        {...form.getInputProps("description")}
      />
      <CodeInput
        label="Schema"
        description="JSON Schema 2020-12 for the event's data. From now on, an event that does not fit is refused."
        rows={8}
        {...form.getInputProps("schema")}
      />
      <CodeInput label="Example data" description="Test sends start from it." {...form.getInputProps("example")} />
    </FormDialog>
  );
}
